package chdb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
)

// ChildMain is the engine's process. Start passes it the library and the folder. It serves until
// its standard input closes, which happens however the parent ends, and returns the exit status.
//
// It does not ask the engine to stop first. Every insert is whole and on disk once it is answered,
// and a stopping engine would give up the session that keeps others from being "default".
func ChildMain(args []string) int {
	if len(args) != 2 {
		fmt.Fprintln(os.Stderr, "this is the embedded ClickHouse engine, which `sluiced up` starts")
		return 2
	}
	ended := make(chan error)
	go func() { ended <- serve(args[0], args[1]) }()
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		ended <- err
	}()
	if err := <-ended; err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// serve returns only if the engine fails.
func serve(libPath, dir string) error {
	syscall.Umask(0o077)
	lib, err := load(libPath)
	if err != nil {
		return fmt.Errorf("load the engine: %w", err)
	}
	// The engine listens for as long as its query runs, and this query reads a silent pipe.
	var silent [2]int
	if err := syscall.Pipe(silent[:]); err != nil {
		return err
	}
	query := fmt.Sprintf(`CREATE DATABASE IF NOT EXISTS %s; SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
		SELECT count() FROM file('/proc/self/fd/%d', 'LineAsString')`, Database, silent[0])
	// The engine's threads all descend from this one, and inherit its confinement.
	runtime.LockOSThread()
	if err := errors.Join(os.Chdir(dir), confineThread(dir)); err != nil {
		return fmt.Errorf("confine the engine to %s: %w", dir, err)
	}
	return lib.run("clickhouse", "--config-file="+filepath.Join(dir, configFile), "--path="+filepath.Join(dir, dataDir),
		"--logger.console", "--log-level=warning", "--query="+query)
}

// library is the part of chDB's C interface that we use.
type library struct {
	setSignalHandlers func(enabled int32)
	queryCmdline      func(argc int32, argv **byte) uintptr
	resultError       func(result uintptr) string
}

func load(path string) (*library, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	var lib library
	var missing error
	bind := func(function any, name string) uintptr {
		address, err := purego.Dlsym(handle, name)
		if missing = errors.Join(missing, err); err == nil {
			purego.RegisterFunc(function, address)
		}
		return address
	}
	bind(&lib.setSignalHandlers, "chdb_set_signal_handlers_enabled")
	bind(&lib.resultError, "chdb_result_error")
	address := bind(&lib.queryCmdline, "chdb_query_cmdline")
	if missing != nil {
		return nil, fmt.Errorf("not a recent chDB library: %w", missing)
	}
	return &lib, surviveBadConnections(address)
}

// run calls the library as if it were the clickhouse-local program.
func (lib *library) run(args ...string) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	argv := make([]*byte, len(args)+1)
	for i, arg := range args {
		argv[i] = &append([]byte(arg), 0)[0]
		pins.Pin(argv[i])
	}
	lib.setSignalHandlers(0)
	return fmt.Errorf("the engine stopped: %s", lib.resultError(lib.queryCmdline(int32(len(args)), &argv[0])))
}
