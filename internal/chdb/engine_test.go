package chdb_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/sluice-hpc/sluice/internal/chdb"
	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
)

// ask runs a query over HTTP, and returns the result or the complaint.
func ask(engine *chdb.Engine, login, query string) string {
	_, port := engine.Ports()
	response, err := http.Post(fmt.Sprintf("http://%s@127.0.0.1:%d", login, port), "text/plain", strings.NewReader(query))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close() //nolint:errcheck // only read
	body, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body))
}

const (
	service = "sluice:service-secret"
	analyst = "analyst:analyst-secret"
)

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// enginePID reads the status file that ClickHouse keeps.
func enginePID(dir string) (pid int) {
	status, _ := os.ReadFile(filepath.Join(dir, "data", "status"))
	_, _ = fmt.Sscanf(string(status), "PID: %d", &pid)
	return pid
}

func TestLoginsReachOnlyWhatIsTheirs(t *testing.T) {
	options := chdbtest.Options(t)
	engine := chdbtest.Start(t, options)
	_, port := engine.Ports()
	outside := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(outside, []byte("private ${data}"), 0o600); err != nil {
		t.Fatal(err)
	}
	inside := filepath.Join(options.Dir, "users.xml")
	template := "SELECT 1 FORMAT Template SETTINGS format_template_row_format = '${0:CSV}', format_template_resultset = '" + outside + "'"
	for _, c := range []struct{ login, query, want string }{
		{service, "SELECT 6 * 7", "42"},
		{analyst, "SELECT 6 * 7", "42"},
		{"default:", "SELECT 1", "USER_SESSION_LIMIT_EXCEEDED"},
		{"sluice:", "SELECT 1", "Authentication failed"},
		{"analyst:service-secret", "SELECT 1", "Authentication failed"},
		{analyst, "DROP DATABASE sluice", "ACCESS_DENIED"},
		{analyst, "SELECT * FROM system.processes", "ACCESS_DENIED"},
		{analyst, "SELECT * FROM file('" + inside + "', 'LineAsString')", "ACCESS_DENIED"},
		{analyst, "SELECT * FROM url('http://127.0.0.1:" + strconv.Itoa(port) + "/ping', 'LineAsString')", "ACCESS_DENIED"},
		{analyst, "SELECT file('" + inside + "')", "may not read files"},
		{analyst, template, "READONLY"},
		{service, "SELECT * FROM file('" + outside + "', 'LineAsString')", "ACCESS_DENIED"},
		{service, "SELECT file('" + outside + "')", "may not read files"},
	} {
		if got := ask(engine, c.login, c.query); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s\n got %s\nwant %s", c.login, c.query, got, c.want)
		}
	}

	cmdline, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", enginePID(options.Dir)))
	users, _ := os.ReadFile(inside)
	if err != nil || strings.Contains(string(cmdline)+string(users), "-secret") {
		t.Errorf("a password is in the open (%v):\n%s\n%s", err, cmdline, users)
	}
	if info, err := os.Stat(options.Dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is not private: %v, %v", info.Mode(), err)
	}
}

func TestBadConnectionsLeaveTheEngineUp(t *testing.T) {
	t.Setenv(chdb.LibPathEnv, "") // only the pinned library is mended
	options := chdbtest.Options(t)
	engine := chdbtest.Start(t, options)
	pid := enginePID(options.Dir)
	tcp, web := engine.Ports()
	for _, c := range []struct{ login, database, want string }{
		{"sluice:mistyped", "", "Authentication failed"}, {"default:", "", "session count"}, {service, "absent", "does not exist"},
	} {
		db, err := sql.Open("clickhouse", fmt.Sprintf("clickhouse://%s@127.0.0.1:%d/%s", c.login, tcp, c.database))
		if err == nil {
			err = errors.Join(db.Ping(), db.Close())
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.login, err, c.want)
		}
	}
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", web))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, "not HTTP\r\n\r\n")
	_ = conn.(*net.TCPConn).CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
	_ = conn.Close()
	if got := ask(engine, service, "SELECT sleep(0.1)"); got != "0" || enginePID(options.Dir) != pid {
		t.Errorf("the engine went down: %s", got)
	}
}

func TestCrashedEngineComesBackWithItsRows(t *testing.T) {
	options := chdbtest.Options(t)
	engine := chdbtest.Start(t, options)
	if complaint := ask(engine, service, "CREATE TABLE sluice.t ENGINE = MergeTree ORDER BY n AS SELECT 7 AS n"); complaint != "" {
		t.Fatal(complaint)
	}
	first := enginePID(options.Dir)
	if first == 0 || syscall.Kill(first, syscall.SIGKILL) != nil {
		t.Fatalf("cannot kill the engine, pid %d", first)
	}
	await(t, "the row", func() bool {
		return enginePID(options.Dir) != first && ask(engine, service, "SELECT n FROM sluice.t") == "7"
	})
}

func TestEngineLeavesWithAKilledParent(t *testing.T) {
	const dirEnv = "CHDB_TEST_PARENT_DIR"
	options := chdbtest.Options(t)
	if dir := os.Getenv(dirEnv); dir != "" {
		options.Dir = dir
		chdbtest.Start(t, options)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), dirEnv+"="+options.Dir, "TMPDIR="+t.TempDir(), chdb.LibPathEnv+"="+options.Lib)
	if out, _ := parent.CombinedOutput(); parent.ProcessState.Exited() {
		t.Fatalf("the parent did not get as far as being killed:\n%s", out)
	}
	// This start needs the lock, which the orphan keeps until it has gone.
	if got := ask(chdbtest.Start(t, options), service, "SELECT 1"); got != "1" {
		t.Error(got)
	}
}

func TestFailedStartNamesItsCause(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close() //nolint:errcheck // never used
	for want, spoil := range map[string]func(*chdb.Options){
		"load the engine":        func(o *chdb.Options) { o.Lib = os.DevNull },
		"address already in use": func(o *chdb.Options) { o.TCPPort = taken.Addr().(*net.TCPAddr).Port },
	} {
		options := chdbtest.Options(t)
		spoil(&options)
		if _, err := chdb.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
