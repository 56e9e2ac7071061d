// Package pilots is the command "sluice glidein".
package pilots

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"text/tabwriter"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/glidein"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const defaultInterval = 30

// Command describes it.
func Command() *cli.Command {
	return &cli.Command{
		Name: "glidein", Summary: "Keep pilot jobs running on what real jobs leave idle.",
		Usage:   []string{"start NAME --template FILE --max N [options]", "run NAME --template FILE --max N [options]", "stop NAME", "list [NAME]"},
		Options: func() getopt.Table { return new(options).table() }, Run: run,
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Verbs", Header: []string{"Verb", "Does"}, Rows: [][]string{
				{"start", "has the cluster keep the pool, or changes the one of that name"},
				{"run", "keeps it from this process, with your own demand command, and cancels its pilots on Ctrl-C"},
				{"stop", "forgets the pool and cancels its pilots"},
				{"list", "shows your pools, or to an administrator everyone's"},
			}}}
		},
	}
}

type options struct {
	api.Glidein
	template, owner string
}

func (o *options) table() getopt.Table {
	return append(getopt.Table{
		{Long: "template", Arg: "file", Help: "a pilot's batch script, with its #SBATCH lines", Set: getopt.String(&o.template)},
		{Long: "min", Arg: "n", Help: "keep at least so many pilots waiting or running (default 0)", Set: jobopts.Natural(&o.Min, "min")},
		{Long: "max", Arg: "n", Help: "and at most so many", Set: jobopts.Natural(&o.Max, "max")},
		{Long: "demand", Arg: "command", Help: "a shell command that prints how many are wanted (default: the most)", Set: getopt.String(&o.Demand)},
		{Long: "interval", Arg: "seconds", Help: "how often to look (default 30)", Set: jobopts.Natural(&o.Interval, "interval")},
		{Long: "owner", Arg: "user", Help: "stop this user's pool, if you are an administrator", Set: getopt.String(&o.owner)},
	}, cli.HelpOnly()...)
}

func run(ctx context.Context, env *cli.Env) error {
	o := options{Glidein: api.Glidein{Interval: defaultInterval}}
	words, err := env.Parse(o.table())
	if err != nil {
		return err
	}
	verb, name, err := cli.VerbAndName(words, []string{"list"}, []string{"start", "run", "stop"})
	if err != nil {
		return err
	}
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	switch {
	case verb == "list":
		return list(ctx, env, conn, name)
	case verb == "stop":
		return stopPool(ctx, conn, cmp.Or(o.owner, conn.User()), name)
	case o.template == "" || o.Max == 0:
		return getopt.SyntaxError(verb + " needs --template and --max")
	}
	if o.Template, err = bounded.ReadFile(o.template, api.MaxPresetBytes); err != nil {
		return err
	}
	pool := &glidein.Pool{Name: name, Glidein: o.Glidein, Client: conn, Env: env.Environ()}
	begin := pool.Start
	if verb == "run" {
		begin = pool.Try
	}
	warnings, err := begin(ctx)
	for _, warning := range warnings {
		env.Warnf("%s", warning)
	}
	if err != nil || verb == "start" {
		return err
	}
	return keepHere(ctx, env, pool)
}

func cancel(ctx context.Context, conn *client.Client, owner, pool string) error {
	_, err := conn.Cancel(ctx, api.CancelRequest{Filter: glidein.Pilots(owner, pool)})
	return err
}

func keepHere(ctx context.Context, env *cli.Env, pool *glidein.Pool) error {
	running, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var last api.PoolStatus
	pool.Keep(running, func(status api.PoolStatus) {
		if status.Time = 0; status != last {
			env.Infof("%d wanted, %d running, %d pending. %s", status.Wanted, status.Running, status.Pending, status.Trouble)
		}
		last = status
	})
	return cancel(ctx, pool.Client, pool.Client.User(), pool.Name)
}

// stopPool spares a saved workload, which shares its names with pools.
func stopPool(ctx context.Context, conn *client.Client, owner, name string) error {
	saved, err := conn.Presets(ctx, true)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(saved.Presets, func(p api.Preset) bool { return p.Owner == owner && p.Name == name && p.Glidein == nil }) {
		if err := conn.SavePreset(ctx, api.SavePresetRequest{Preset: api.Preset{Owner: owner, Name: name}, Delete: true}); err != nil {
			return err
		}
	}
	return cancel(ctx, conn, owner, name)
}

func list(ctx context.Context, env *cli.Env, conn *client.Client, name string) error {
	reply, err := conn.Presets(ctx, true)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(env.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tOWNER\tMIN\tMAX\tWANTED\tRUNNING\tPENDING\tTROUBLE")
	for _, p := range reply.Presets {
		if p.Glidein == nil || name != "" && p.Name != name {
			continue
		}
		var status api.PoolStatus
		if i := slices.IndexFunc(reply.Pools, func(s api.PoolStatus) bool { return s.Owner == p.Owner && s.Name == p.Name }); i >= 0 {
			status = reply.Pools[i]
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%d\t%s\n", p.Name, p.Owner, p.Glidein.Min, p.Glidein.Max,
			status.Wanted, status.Running, status.Pending, cmp.Or(status.Trouble, "-"))
	}
	return table.Flush()
}
