package daemon

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/chdb"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

// The values of Options.ClickHouse other than a DSN.
const (
	EmbeddedClickHouse = "embedded"
	NoClickHouse       = "off"
)

// history is accounting's database, or else what to tell those who ask sacct.
type history struct {
	dsn         string
	unavailable string
}

// findHistory finds or starts the engine. Jobs run without one, so its absence is only reported.
func (c *Cluster) findHistory(choice string) (history, error) {
	switch choice {
	case NoClickHouse:
		return history{unavailable: `the cluster was started with "--clickhouse off"; start it without that, and the history is filled in from the log`}, nil
	case EmbeddedClickHouse:
	default:
		return history{dsn: choice}, nil
	}
	engine, err := c.startEngine(c.Dir, chdb.Options{
		TCPPort: c.stillFree(c.settings.ClickHousePort), HTTPPort: c.stillFree(c.settings.ClickHouseHTTPPort),
	})
	if err != nil {
		c.Logger.Warn("no accounting", "error", err)
		advice := fmt.Sprintf(`%v. Then run "sluiced up" again, and the history is filled in from the log`, err)
		fmt.Fprintf(c.Console, "warning: jobs will run, but sacct has no database: %s.\n", advice)
		return history{unavailable: advice}, c.ctx.Err()
	}
	c.settings.ClickHousePort, c.settings.ClickHouseHTTPPort = engine.Ports()
	return history{dsn: engine.DSN()}, nil
}

// namedHistory takes a DSN, or waits for the file that holds one.
func (p *Process) namedHistory(name string) (history, error) {
	switch {
	case name == "" || name == NoClickHouse:
		p.Logger.Warn("no --clickhouse was given, so sacct has no database")
		return history{unavailable: "start accounting with --clickhouse, and the history is filled in from the log"}, nil
	case name == EmbeddedClickHouse:
		return history{}, errors.New(`run the embedded engine with "sluiced clickhouse", and give --clickhouse its dsn file`)
	case strings.Contains(name, "://"):
		return history{dsn: name}, nil
	}
	dsn, err := await(p, "the file with ClickHouse's DSN", func() ([]byte, error) { return os.ReadFile(name) })
	return history{dsn: string(bytes.TrimSpace(bytes.TrimPrefix(dsn, []byte("\ufeff"))))}, err
}

// startEngine runs the embedded engine in dir. The options need say only where it listens.
func (p *Process) startEngine(dir statedir.Dir, options chdb.Options) (_ *chdb.Engine, err error) {
	if options.Lib, err = chdb.Locate(p.ctx, p.Console); err != nil {
		return nil, err
	}
	options.Dir, options.Command, options.Logger = dir.ClickHouse(), []string{p.Program, EngineVerb}, p.Logger.With("part", "clickhouse")
	options.Password = hex.EncodeToString(p.access.Secret("clickhouse service"))
	options.AnalystPassword = hex.EncodeToString(p.access.Secret("clickhouse analyst"))
	engine, err := chdb.Start(p.ctx, options)
	if err != nil {
		return nil, err
	}
	p.onStop(func() {
		if err := engine.Close(); err != nil {
			p.Logger.Warn("stop ClickHouse", "error", err)
		}
	})
	return engine, errors.Join(
		atomicfile.Write(dir.DSN(), []byte(engine.DSN()+"\n"), 0o600),
		atomicfile.Write(dir.AnalystDSN(), []byte(engine.AnalystDSN()+"\n"), 0o600))
}
