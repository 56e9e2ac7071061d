// Package chdbtest gives tests a real ClickHouse engine.
package chdbtest

import (
	"log/slog"
	"os"
	"testing"

	"github.com/sluice-hpc/sluice/internal/chdb"
)

const childArg = "-chdbtest-engine"

// A test program that imports this package can be the engine's process, with no TestMain.
func init() {
	if len(os.Args) > 1 && os.Args[1] == childArg {
		os.Exit(chdb.ChildMain(os.Args[2:]))
	}
}

// Lib returns the engine's library, and skips the test if there is none to be had.
func Lib(t testing.TB) string {
	t.Helper()
	lib, err := chdb.Locate(t.Context(), t.Output())
	if err != nil {
		t.Skipf("this test needs the ClickHouse engine: %v", err)
	}
	return lib
}

// Options returns options for an engine in a new folder.
func Options(t testing.TB) chdb.Options {
	t.Helper()
	return chdb.Options{
		Lib: Lib(t), Dir: t.TempDir(), Command: []string{os.Args[0], childArg},
		Password: "service-secret", AnalystPassword: "analyst-secret",
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
}

// Start runs an engine until the test ends or closes it.
func Start(t testing.TB, options chdb.Options) *chdb.Engine {
	t.Helper()
	engine, err := chdb.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() }) // a second Close only reports the first
	return engine
}
