package chdb

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// The database and the logins that the engine is set up with.
const (
	Database    = "sluice"
	ServiceUser = "sluice"
	AnalystUser = "analyst"
)

// What Options.Dir holds.
const (
	configFile = "config.xml"
	usersFile  = "users.xml"
	logFile    = "engine.log"
	lockName   = "engine.lock"
	dataDir    = "data"
)

var (
	//go:embed config.xml
	configFormat string
	//go:embed users.xml
	usersFormat string
)

// writeConfig writes the engine's settings. They hold hashes, and never the passwords.
func writeConfig(o Options) error {
	host, err := net.ResolveIPAddr("ip", o.Host) // The engine is confined, and cannot ask a name server.
	if err != nil {
		return err
	}
	users := fmt.Appendf(nil, usersFormat, sha256.Sum256([]byte(o.Password)), sha256.Sum256([]byte(o.AnalystPassword)))
	return errors.Join(
		hideFileFunctions(o.Dir),
		os.WriteFile(filepath.Join(o.Dir, configFile), fmt.Appendf(nil, configFormat, host.IP, o.TCPPort, o.HTTPPort), 0o600),
		os.WriteFile(filepath.Join(o.Dir, usersFile), users, 0o600))
}

// hideFileFunctions replaces the SQL functions that open a path. A ClickHouse server checks their
// grants, but the library trusts every caller as it would the person at its own terminal. CREATE
// FUNCTION refuses the name of a built-in, whereas a definition found on disk takes precedence.
func hideFileFunctions(dir string) error {
	dir = filepath.Join(dir, dataDir, "user_defined")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"file", "catboostEvaluate"} {
		definition := "CREATE FUNCTION " + name + " AS (path) -> throwIf(1, 'queries may not read files')\n"
		if err := os.WriteFile(filepath.Join(dir, "function_"+name+".sql"), []byte(definition), 0o600); err != nil {
			return err
		}
	}
	return nil
}
