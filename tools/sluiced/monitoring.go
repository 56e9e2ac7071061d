package main

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/health"
)

// monitoring is how a long-running verb lets itself be watched.
type monitoring struct {
	http  string
	json  bool
	level slog.Level
}

func (m *monitoring) table() getopt.Table {
	return getopt.Table{
		{Long: "http", Arg: "[host:]port", Help: "serve /livez, /readyz and /metrics there (the host defaults to 127.0.0.1)", Set: getopt.String(&m.http)},
		{Long: "log-format", Arg: "format", Env: []string{"SLUICE_LOG_FORMAT"}, Help: "text (the default) or json", Set: func(format string) error {
			if m.json = format == "json"; !m.json && format != "text" {
				return errors.New("the log format is text or json")
			}
			return nil
		}},
		{
			Long: "log-level", Arg: "level", Env: []string{"SLUICE_LOG_LEVEL"}, Help: "debug, info (the default), warn or error",
			Set: func(level string) error { return m.level.UnmarshalText([]byte(level)) },
		},
	}
}

// surroundings sends the whole process's log to out.
func (m *monitoring) surroundings(out io.Writer) daemon.Surroundings {
	options := &slog.HandlerOptions{Level: m.level}
	var handler slog.Handler = slog.NewTextHandler(out, options)
	console := out
	if m.json {
		handler, console = slog.NewJSONHandler(out, options), io.Discard // Its warnings are logged too.
	}
	slog.SetDefault(slog.New(handler))
	return daemon.Surroundings{HTTP: m.http, Console: console, Logger: slog.Default()}
}

func probeCommand() *cli.Command {
	return operandVerb(cli.Command{
		Name:    "sluiced probe",
		Summary: "Exit with 0 if a health check answers 200, and otherwise say why not.",
		Usage:   []string{"URL"},
	}, nil, "name one URL, such as http://127.0.0.1:9100/readyz", func(ctx context.Context, _ *cli.Env, url string) error {
		return health.Probe(ctx, url)
	})
}
