// Package sql is "sluice sql", which runs a read-only query on the accounting database.
package sql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Command returns the command.
func Command() *cli.Command {
	return &cli.Command{
		Name:    "sql",
		Summary: "Run a read-only query on the job history in ClickHouse, as an administrator.",
		Usage:   []string{"[options] query", "[options] - < file"},
		Options: func() getopt.Table { return new(options).table() },
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Tables", Text: "The views are `jobs`, `steps` and `node_periods`, and `SHOW TABLES` lists those of telemetry too. `DESCRIBE jobs` lists the columns of one."}}
		},
		Run: run,
	}
}

type options struct {
	write    format
	noHeader bool
}

func (o *options) table() getopt.Table {
	return append(getopt.Table{
		{Long: "format", Short: 'f', Arg: "name", Help: "print as table (the default), tsv, csv or json (one object a line)", Set: o.setFormat},
		{Long: "noheader", Short: 'n', Help: "leave out the names of the columns", Set: getopt.Flag(&o.noHeader)},
	}, cli.HelpOnly()...)
}

func (o *options) setFormat(name string) error {
	formats := map[string]format{"table": writeTable, "tsv": writeTSV, "csv": writeCSV, "json": writeJSON}
	if o.write = formats[strings.ToLower(name)]; o.write == nil {
		return fmt.Errorf("unknown format %q: choose table, tsv, csv or json", name)
	}
	return nil
}

func run(ctx context.Context, env *cli.Env) error {
	o := options{write: writeTable}
	operands, err := env.Parse(o.table())
	if err != nil {
		return err
	}
	query, err := readQuery(operands, env.Stdin)
	if err != nil {
		return err
	}
	cluster, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	var reply api.SQLReply
	if err := cluster.Call(ctx, api.OpSQL, &api.SQLRequest{Query: query}, &reply); err != nil {
		return err
	}
	result, err := resultOf(&reply, !o.noHeader)
	if err != nil {
		return err
	}
	return o.write(env.Stdout, result)
}

func readQuery(operands []string, stdin io.Reader) (string, error) {
	if len(operands) != 1 {
		return "", errors.New("give one query, in quotes, or - to read it from standard input")
	}
	if operands[0] != "-" {
		return operands[0], nil
	}
	text, err := io.ReadAll(io.LimitReader(stdin, api.MaxSQLBytes+1))
	if len(text) > api.MaxSQLBytes {
		return "", fmt.Errorf("a query may be at most %d bytes", api.MaxSQLBytes)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), err
}
