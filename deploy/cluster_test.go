package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
)

const conf = `ClusterName=parts
SlurmdParameters=config_overrides
NodeName=n1 CPUs=4
PartitionName=main Nodes=ALL Default=YES
`

// cluster has two embedded bus servers and a stock one, two instances of each service, ClickHouse,
// a node and a login machine.
type cluster struct {
	*site
	agent        *part
	buses        []*part
	servers      []*part
	acknowledged []string
}

func TestClusterInParts(t *testing.T) {
	chdbtest.Lib(t)
	c := &cluster{site: &site{t: t, dir: clustertest.SharedDir(t), programs: clustertest.Programs(t)}}
	c.setUp(t)
	for _, story := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a standby replaces a frozen instance", c.freezeService},
		{"a standby replaces a killed instance", c.killService},
		{"a job outlives its agent", c.killAgent},
		{"keys rotate while jobs are submitted", c.rotateKeys},
		{"an unknown id is denied after a barrier", c.denyUnknownIDs},
		{"the stock server makes up the majority", c.killBusServer},
		{"every acknowledged job ran once", c.checkJobs},
		{"metrics agree", c.checkMetrics},
		{"the Grafana dashboard asks for what there is", c.checkDashboard},
		{"services are ready only while the bus has a majority", c.loseMajority},
		{"logs are JSON", c.checkLogs},
	} {
		if !t.Run(story.name, story.run) {
			return
		}
	}
}

// setUp starts the bus last, since the order must not matter.
func (c *cluster) setUp(t *testing.T) {
	stock := filepath.Join(t.TempDir(), "nats-server")
	output(t, exec.Command("go", "build", "-o", stock, "github.com/nats-io/nats-server/v2"))
	check(t, os.WriteFile(filepath.Join(c.dir, "slurm.conf"), []byte(conf), 0o644))
	output(t, c.sluiced(fmt.Sprintf("init --out keys --tls on --bus %s,%s,%s", freeAddress(), freeAddress(), freeAddress())))
	c.issueCredentials(t)

	const cred = " --cred keys/server.cred"
	c.start("login --cred login.cred --state login")
	c.agent = c.start("agent --cred n1.cred --state n1")
	c.start("clickhouse --state db" + cred)
	for range 2 {
		c.servers = append(c.servers, c.start("serve all --conf slurm.conf --clickhouse db/dsn"+cred))
	}
	await(t, "a service says what it lacks", func() bool {
		live, _ := c.servers[0].get("/livez")
		ready, reason := c.servers[0].get("/readyz")
		return live == http.StatusOK && ready == http.StatusServiceUnavailable && strings.Contains(reason, "the bus")
	})

	c.buses = []*part{c.start("bus --index 1 --state bus1" + cred), c.start("bus --index 2 --state bus2" + cred)}
	c.start("callout --index 3" + cred)
	c.launch(func() *exec.Cmd {
		cmd := c.command(stock, "-c", "keys/nats-3.conf")
		cmd.Env = append(cmd.Env, "SLUICE_BUS_STATE=bus3")
		return cmd
	})
	c.awaitReady(t)
}

func (c *cluster) issueCredentials(t *testing.T) {
	output(t, c.sluiced("credential --from keys --node n1 --out n1.cred"))
	output(t, c.sluiced("credential --from keys --login login --out login.cred"))
}

// submit makes a job that leaves a mark, and then runs the given commands.
func (c *cluster) submit(t *testing.T, then string) (id string) {
	t.Helper()
	id = output(t, c.user("sbatch", "--parsable", "--output=/dev/null", "--wrap", "echo $SLURM_JOB_ID >>marks; "+then))
	c.acknowledged = append(c.acknowledged, id)
	return id
}

// active waits until every service has one active instance and one standby, and returns submission's.
func (c *cluster) active(t *testing.T) (found *part) {
	t.Helper()
	for _, service := range []string{"accounting", "archive", "gateway", "node", "scheduling", "submission"} {
		series := fmt.Sprintf("sluice_service_active{service=%q}", service)
		await(t, service+" has one active instance", func() bool {
			roles := []float64{c.servers[0].metric(series), c.servers[1].metric(series)}
			found = c.servers[max(0, slices.Index(roles, 1))]
			return slices.Contains(roles, 0) && slices.Contains(roles, 1)
		})
	}
	return found
}

func (c *cluster) freezeService(t *testing.T) {
	frozen := c.active(t)
	check(t, frozen.Process.Signal(syscall.SIGSTOP))
	c.submit(t, "")
	// It wakes to find that request, which it must not make a second job of.
	check(t, frozen.Process.Signal(syscall.SIGCONT))
	c.awaitReady(t)
}

func (c *cluster) killService(t *testing.T) {
	killed := c.active(t)
	killed.kill()
	c.submit(t, "")
	killed.restart(t)
	c.awaitReady(t)
}

func (c *cluster) killAgent(t *testing.T) {
	c.submit(t, "touch began; while [ -e began ]; do sleep 0.1; done")
	began := filepath.Join(c.dir, "began")
	await(t, "the job runs", func() bool { _, err := os.Stat(began); return err == nil })
	c.agent.kill()
	check(t, os.Remove(began))
	c.agent.restart(t)
	c.awaitReady(t)
}

func (c *cluster) rotateKeys(t *testing.T) {
	oldToken := output(t, c.user("scontrol", "token"))
	works := func(token string) bool {
		cmd := c.user("sinfo")
		cmd.Env = append(cmd.Env, token)
		return cmd.Run() == nil
	}
	output(t, c.sluiced("rotate --from keys"))
	c.submit(t, "")
	c.issueCredentials(t)
	c.submit(t, "")
	if !works(oldToken) {
		t.Error("a token was refused before its key was retired")
	}
	output(t, c.sluiced("rotate --from keys --retire"))
	await(t, "the old token is refused", func() bool { return !works(oldToken) })
	if !works(output(t, c.user("scontrol", "token"))) {
		t.Error("the login machine still signs with the old key")
	}
	c.submit(t, "")
}

func (c *cluster) total(series string) float64 {
	return max(0, c.servers[0].metric(series)) + max(0, c.servers[1].metric(series))
}

func (c *cluster) denyUnknownIDs(t *testing.T) {
	const barriers = `sluice_log_append_seconds_count{result="stored",writer="barrier"}`
	output(t, c.user("squeue", "-j", c.submit(t, "")))
	if count := c.total(barriers); count != 0 {
		t.Errorf("a known id cost %v barriers", count)
	}
	for _, line := range []string{"squeue -j 999", "scontrol hold 999", "scontrol write batch_script 999 -", "sacct -j 999"} {
		before, words := c.total(barriers), strings.Fields(line)
		out, _ := c.user(words[0], words[1:]...).CombinedOutput()
		if c.total(barriers) == before {
			t.Errorf("%s needed no barrier, and said %s", line, out)
		}
	}
}

func (c *cluster) killBusServer(t *testing.T) {
	c.buses[0].kill()
	c.submit(t, "")
}

func (c *cluster) checkJobs(t *testing.T) {
	await(t, "the queue is empty", func() bool { return output(t, c.user("squeue", "--noheader")) == "" })
	marks := strings.Fields(string(must(os.ReadFile(filepath.Join(c.dir, "marks")))))
	if !slices.Equal(slices.Sorted(slices.Values(marks)), slices.Sorted(slices.Values(c.acknowledged))) {
		t.Errorf("the jobs %v ran, and %v were acknowledged", marks, c.acknowledged)
	}
	want := strings.Join(c.acknowledged, "|COMPLETED\n") + "|COMPLETED"
	if got := output(t, c.user("sacct", "-XnP", "-Snow-1hour", "-oJobID,State")); got != want {
		t.Errorf("sacct shows\n%s\nwant\n%s", got, want)
	}
	output(t, c.user("sluice", "audit", "verify"))
}

func (c *cluster) checkMetrics(t *testing.T) {
	jobs := float64(len(c.acknowledged))
	for series, want := range map[string]float64{
		`sluice_jobs{state="pending"}`: 0, `sluice_jobs{state="running"}`: 0, `sluice_nodes{state="IDLE"}`: 1,
		"sluice_jobs_submitted_total": jobs, "sluice_jobs_started_total": jobs, `sluice_jobs_finished_total{outcome="completed"}`: jobs,
		"sluice_fold_lag_frames": 0, "sluice_history_lag_frames": 0,
	} {
		await(t, fmt.Sprint(series, " is ", want), func() bool {
			return max(c.servers[0].metric(series), c.servers[1].metric(series)) == want
		})
	}
	if c.total(`sluice_log_append_seconds_sum{result="stored",writer="submission"}`) == 0 {
		t.Error("no append was timed")
	}
}

func (c *cluster) loseMajority(t *testing.T) {
	c.buses[1].kill()
	for _, server := range c.servers {
		await(t, "a service says that the log has no leader", func() bool {
			status, reason := server.get("/readyz")
			return status == http.StatusServiceUnavailable && strings.Contains(reason, "the log: it has no leader")
		})
	}
	for _, bus := range c.buses {
		bus.restart(t)
	}
	c.awaitReady(t)
}

func (c *cluster) checkLogs(t *testing.T) {
	for _, p := range c.parts {
		for line := range strings.SplitSeq(strings.TrimSpace(string(must(os.ReadFile(p.log)))), "\n") {
			var record struct{ Time, Level, Msg string }
			if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time == "" || record.Level == "" || record.Msg == "" {
				t.Errorf("%s logged %q", p.Cmd, line)
			}
		}
	}
}
