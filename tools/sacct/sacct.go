// Package sacct is the command that reports on jobs and their steps from accounting.
package sacct

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command returns sacct.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "sacct",
		Summary:  "Report on jobs and their steps, live or long gone.",
		Usage:    []string{"[options]"},
		Options:  func() getopt.Table { return newOptions(&cli.Env{}, time.Time{}).table() },
		Sections: sections,
		Run:      run,
	}
}

func sections() []cli.Section {
	list := cli.Section{
		Title: "Fields", ManualOnly: true, Header: []string{"Field", "Width", "Shows"},
		Text: "What Sluice does not measure is blank. `Reserved`, `ResvCPU` and `ResvCPURAW` are older names of the `Planned` fields.\n",
	}
	for _, field := range accttable.Listed(fields()) {
		list.Rows = append(list.Rows, []string{field.Name, strconv.Itoa(field.Width), field.Help})
	}
	return []cli.Section{
		{Title: "Which jobs", Text: "Root sees everyone's jobs. Others see their own, unless they give `-a`, `-u` or `-j`.\n" +
			"The period starts at midnight; with `-j` at the epoch; with `-s` and no `-j`, now.\n" +
			"It ends now; with `-s` and `-S`, where it starts.\n"},
		{Title: "Formats", Text: "`-o` takes names that `-e` lists, in any letter case and cut as short as you like, or `ALL`.\n" +
			"`Name%20` sets a width, `Name%-20` aligns left, and `Name%0` prints the value as it is.\n" +
			"`SACCT_FORMAT` replaces the default format, and `SLURM_TIME_FORMAT` that of dates.\n" +
			"`SLURM_BITSTR_LEN` bounds a list of array indices: 64 bytes unless set, and 0 for no bound.\n"},
		{Title: "Reasons", ManualOnly: true, Text: "History keeps why a job failed, and what held back the job itself, such as a hold, a dependency or a limit on its size.\n" +
			"What depends on other jobs or on the nodes is worked out only when `squeue` asks: `Priority`, `Resources`, `Licenses`,\n" +
			"`JobArrayTaskLimit`, `BadConstraints`, `ReqNodeNotAvail` and the limits that count running jobs.\n" +
			"`--helpreason` lists these too, but `-R` finds no job by them. Such a job has the reason `None`.\n"},
		list,
	}
}

func run(ctx context.Context, env *cli.Env) error {
	o := newOptions(env, time.Now())
	if err := o.parse(); err != nil {
		return err
	}
	if o.help != nil {
		return o.help(env.Stdout)
	}
	columns, err := o.columns()
	if err != nil {
		return err
	}
	cluster, err := env.Connect(ctx)
	if err != nil {
		return databaseError(err)
	}
	defer cluster.Close()

	if o.data.Wanted() {
		return o.printStructured(ctx, cluster)
	}
	o.request.Fields = o.neededFor(columns)
	table := accttable.New(env.Stdout, columns, o.style)
	header, show := table.Header, func(v *view, record *api.Record) error { return o.writeRows(table, v, record) }
	if o.stored != "" {
		header = func() error { return nil }
		show = func(v *view, record *api.Record) error {
			return writeStored(ctx, env.Stdout, cluster, &row{view: v, Job: &record.Job}, o.stored)
		}
	}
	return o.list(ctx, cluster, header, show)
}

// list shows each job as its page arrives. The header waits for the first, so a refusal prints none.
func (o *options) list(ctx context.Context, cluster *client.Client, header func() error, show func(*view, *api.Record) error) error {
	request := o.requestFor(cluster.User())
	if o.verbose {
		o.env.Infof("%s", describePeriod(&request, o.now))
	}
	first := true
	for page, err := range cluster.SkimHistory(ctx, request) {
		if err != nil {
			return databaseError(err)
		}
		if first {
			if err := header(); err != nil {
				return err
			}
			first = false
		}
		if o.nothing || !o.wantsCluster(page.Cluster) {
			return nil
		}
		v := o.viewOf(page, &request)
		for i := range page.Records {
			if err := show(v, &page.Records[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *options) printStructured(ctx context.Context, cluster *client.Client) error {
	records, err := cluster.Accounts(ctx)
	if err != nil {
		return databaseError(err)
	}
	attempts := slurmdata.AttemptsIn(cluster.History(ctx, o.requestFor(cluster.User())), slurmdata.NewLedger(records))
	if o.nothing || !o.wantsCluster(records.Cluster) {
		attempts = nil
	}
	return o.data.PrintAccounting(o.env, records.Cluster, slurmdata.History.Is(attempts))
}

func (o *options) wantsCluster(name string) bool {
	return len(o.clusters) == 0 || slices.ContainsFunc(o.clusters, func(wanted string) bool {
		return wanted == "-1" || strings.EqualFold(wanted, "all") || strings.EqualFold(wanted, name)
	})
}

func databaseError(err error) error {
	var refusal *api.Error
	if errors.As(err, &refusal) {
		return err
	}
	return fmt.Errorf("Problem talking to the database: %w", err)
}
