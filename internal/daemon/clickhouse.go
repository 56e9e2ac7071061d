package daemon

import (
	"encoding/hex"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/chdb"
)

// The values of Options.ClickHouse other than a DSN.
const (
	EmbeddedClickHouse = "embedded"
	NoClickHouse       = "off"
)

// history is where accounting keeps it, or else what to tell those who ask for it.
type history struct {
	dsn         string
	unavailable string
}

// startClickHouse finds or starts the engine. Jobs run without one, so its absence is only reported.
func (c *Cluster) startClickHouse() (history, error) {
	switch c.ClickHouse {
	case NoClickHouse:
		return history{unavailable: `the cluster was started with "--clickhouse off"; start it without that, and the history is filled in from the log`}, nil
	case EmbeddedClickHouse:
	default:
		return history{dsn: c.ClickHouse}, nil
	}
	engine, err := c.startEngine()
	if err != nil {
		c.Logger.Warn("no accounting", "error", err)
		advice := fmt.Sprintf(`%v. Then run "sluiced up" again, and the history is filled in from the log`, err)
		fmt.Fprintf(c.Console, "warning: jobs will run, but sacct has no database: %s.\n", advice)
		return history{unavailable: advice}, c.ctx.Err()
	}
	c.onStop(func() {
		if err := engine.Close(); err != nil {
			c.Logger.Warn("stop ClickHouse", "error", err)
		}
	})
	c.Settings.ClickHousePort, c.Settings.ClickHouseHTTPPort = engine.Ports()
	return history{dsn: engine.DSN()}, atomicfile.Write(c.Dir.AnalystDSN(), []byte(engine.AnalystDSN()+"\n"), 0o600)
}

func (c *Cluster) startEngine() (*chdb.Engine, error) {
	lib, err := chdb.Locate(c.ctx, c.Console)
	if err != nil {
		return nil, err
	}
	return chdb.Start(c.ctx, chdb.Options{
		Lib: lib, Dir: c.Dir.ClickHouse(), Command: []string{c.Program, EngineVerb},
		TCPPort: c.stillFree(c.Settings.ClickHousePort), HTTPPort: c.stillFree(c.Settings.ClickHouseHTTPPort),
		Password:        hex.EncodeToString(c.keys.Secret("clickhouse service")),
		AnalystPassword: hex.EncodeToString(c.keys.Secret("clickhouse analyst")),
		Logger:          c.Logger.With("part", "clickhouse"),
	})
}
