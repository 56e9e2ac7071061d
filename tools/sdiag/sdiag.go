// Package sdiag prints the scheduler's statistics.
package sdiag

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/internal/structured"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command returns sdiag.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "sdiag",
		Summary:  "Show the scheduler's statistics.",
		Usage:    []string{"[options]"},
		Options:  func() getopt.Table { return options(nil, new(string), new(structured.Options)) },
		Sections: sections,
		Run:      run,
	}
}

func options(env *cli.Env, cluster *string, data *structured.Options) getopt.Table {
	const noCalls = "there are no statistics of remote procedure calls to sort"
	return slices.Concat(getopt.Table{
		{Long: "all", Short: 'a', Help: "show the statistics (the default)"},
		cli.ClustersOption(cluster),
		{Long: "reset", Short: 'r', Refused: "job counts come from the event log, which is never reset"},
		{Long: "sort-by-id", Short: 'i', Ignored: noCalls},
		{Long: "sort-by-time", Short: 't', Ignored: noCalls},
		{Long: "sort-by-time2", Short: 'T', Ignored: noCalls},
	}, data.Table(env), cli.HelpOptions('h'))
}

func sections() []cli.Section {
	return []cli.Section{{
		Title:  "Figures",
		Text:   "The layout is Slurm's, without its tables of remote procedure calls. Times are microseconds.",
		Header: []string{"Label", "Meaning"},
		Rows: [][]string{
			{"Data since", "when the scheduling service started; the cycle figures start then"},
			{"Server thread count", "always 0: Sluice has no such pool"},
			{"Agent ..., DBD Agent ...", "always 0: agents and accounting follow the log, so nothing is queued for them"},
			{"Jobs ...", "counts over the whole log; each task of an array is one job"},
			{"Main schedule statistics", "the passes that start jobs in priority order; each follows a change, not a timer"},
			{"Backfilling stats", "the passes that plan later starts and fill the gaps before them"},
			{"Total backfilled jobs", "both lines count over the whole log"},
			{"... heterogeneous job components", "always 0"},
			{"Depth", "the jobs that a pass looked at; backfill tries each one, so the \"try\" lines repeat it"},
			{"... table size", "always 0: not measured"},
			{"Event log sequence", "the last frame of the log that the figures include"},
		},
	}}
}

func run(ctx context.Context, env *cli.Env) error {
	var cluster string
	var data structured.Options
	if _, err := env.Parse(options(env, &cluster, &data)); err != nil {
		return err
	}
	conn, err := env.ConnectTo(ctx, cluster)
	if errors.Is(err, client.ErrUnreachable) {
		return loadError(err)
	} else if err != nil {
		return err
	}
	defer conn.Close()
	diag, err := conn.Diag(ctx)
	if err != nil {
		return loadError(err)
	}
	if data.Wanted() {
		ping, err := conn.Ping(ctx)
		if err != nil {
			return loadError(err)
		}
		return data.Print(env, ping.Cluster, slurmdata.Statistics.Is(*diag))
	}
	writeReport(env.Stdout, diag)
	return nil
}

func loadError(err error) error { return cli.Failf("slurm_get_statistics: %v", err) }
