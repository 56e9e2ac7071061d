// Package sstat is the command that shows what running steps have used so far.
package sstat

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command returns sstat.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "sstat",
		Summary:  "Show what the tasks of running steps have used so far.",
		Usage:    []string{"[options] -j job[.step],..."},
		Options:  func() getopt.Table { return new(options).table() },
		Sections: sections,
		Run:      run,
	}
}

type options struct {
	ids, formats                          []string
	allSteps, byNode, helpFormat, verbose bool
	style                                 accttable.Style
	sizes                                 memsize.Style
}

func (o *options) table() getopt.Table {
	appendTo := func(list *[]string) func(string) error {
		return func(text string) error { *list = append(*list, jobref.SplitList(text)...); return nil }
	}
	return slices.Concat(getopt.Table{
		{Long: "jobs", Short: 'j', Arg: "job[.step],...", Help: "the steps; a job alone means its lowest numbered one", Set: appendTo(&o.ids)},
		{Long: "allsteps", Short: 'a', Help: "a job alone means all of its running steps, the script among them", Set: getopt.Flag(&o.allSteps)},
		{Long: "format", Aliases: []string{"fields"}, Short: 'o', Arg: "fields", Help: "the columns, as Name or Name%width", Set: appendTo(&o.formats)},
		{Long: "helpformat", Short: 'e', Help: "list the fields", Set: getopt.Flag(&o.helpFormat)},
		{Long: "pidformat", Short: 'i', Help: "a line for each node, with the columns JobID, Nodelist and Pids", Set: getopt.Flag(&o.byNode)},
		{Long: "noconvert", Help: "print sizes in bytes", Set: getopt.Flag(&o.sizes.NoConvert)},
	}, o.style.Options(), getopt.Table{
		{Long: "verbose", Short: 'v', Help: "say which nodes are asked", Set: getopt.Flag(&o.verbose)},
	}, cli.HelpOptions('h'))
}

func sections() []cli.Section {
	list := cli.Section{
		Title: "Fields", ManualOnly: true, Header: []string{"Field", "Width", "Shows"},
		Text: "A task's figures cover its live processes and the children that they have waited for. Tasks that have ended are left out.\n",
	}
	for _, field := range fields() {
		list.Rows = append(list.Rows, []string{field.Name, strconv.Itoa(field.Width), field.Help})
	}
	return []cli.Section{{
		Title: "Which steps",
		Text: "The nodes are asked at that moment, and answer the job's owner and root. `JOB.batch` is the script.\n" +
			"As in Slurm, a step that is not running earns a message and the exit status 0. A node's refusal or silence makes it 1.\n",
	}, list}
}

func run(ctx context.Context, env *cli.Env) error {
	var o options
	operands, err := env.Parse(o.table())
	if err != nil {
		return err
	}
	if o.helpFormat {
		return accttable.WriteNames(env.Stdout, fields())
	}
	if o.ids = append(o.ids, jobref.SplitList(strings.Join(operands, ","))...); len(o.ids) == 0 {
		return errors.New("You didn't give me any jobs to stat.")
	}
	for _, id := range o.ids {
		if _, err := jobref.Parse(id); err != nil {
			return env.Fatalf("Bad job/step specified: %s", id)
		}
	}
	if o.byNode {
		o.formats = append(o.formats, pidFormat)
	}
	columns, err := accttable.Choose(fields(), cmp.Or(strings.Join(o.formats, ","), defaultFormat))
	if err != nil {
		return err
	}
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	r := &report{options: o, env: env, conn: conn, out: accttable.New(env.Stdout, columns, o.style)}
	err = r.out.Header()
	for i := 0; i < len(o.ids) && err == nil; i++ {
		err = r.showNamed(ctx, o.ids[i])
	}
	if err == nil && r.incomplete {
		return cli.Exit(1)
	}
	return err
}

type report struct {
	options
	env  *cli.Env
	conn *client.Client
	out  *accttable.Table[*row]
	// incomplete means that a node of a running step did not give its figures.
	incomplete bool
}

func (r *report) showNamed(ctx context.Context, id string) error {
	jobs, err := stepclient.FindJobs(ctx, r.conn, id)
	if api.HasCode(err, api.CodeInvalidJobID) {
		r.env.Errorf("couldn't get steps for job %s", id)
		return nil
	} else if err != nil {
		return err
	}
	named, shown := strings.Contains(id, "."), false
	for i := range jobs {
		for _, step := range chooseSteps(jobs[i].Steps, named || r.allSteps) {
			if err := r.showStep(ctx, &jobs[i], &step); err != nil {
				return err
			}
			shown = true
		}
	}
	switch {
	case shown:
	case named:
		r.env.Errorf("StepId=%s not found running.", id)
	case len(jobs[0].Steps) > 0:
		r.env.Errorf("No steps running for job %s; its script is %[1]s.batch", id)
	default:
		r.env.Errorf("No steps running for job %s", id)
	}
	return nil
}

// chooseSteps returns the script and then the others by number, or else only the first of those.
func chooseSteps(steps []api.Step, all bool) []api.Step {
	number := func(step api.Step) int {
		if n, err := strconv.Atoi(step.StepID); err == nil {
			return n
		}
		return -1
	}
	slices.SortFunc(steps, func(a, b api.Step) int { return number(a) - number(b) })
	if all {
		return steps
	}
	steps = slices.DeleteFunc(steps, func(step api.Step) bool { return number(step) < 0 })
	return steps[:min(1, len(steps))]
}

func (r *report) showStep(ctx context.Context, job *api.Job, step *api.Step) error {
	id, nodes := jobref.Format(job)+"."+step.StepID, stepclient.NodesOf(job, step)
	if r.verbose {
		r.env.Infof("asking %s about StepId=%s", step.NodeList, id)
	}
	replies, err := stepclient.Stat(ctx, r.conn, nodes)
	if err != nil {
		r.incomplete = true
		r.env.Errorf("StepId=%s: %v", id, err)
	}
	var rows []*row
	for i, reply := range replies {
		if len(reply.Tasks) == 0 {
			continue
		}
		if r.byNode || rows == nil {
			rows = append(rows, &row{id: id, sizes: r.sizes, metered: describe.Metered{Sizes: r.sizes}})
		}
		last := rows[len(rows)-1]
		last.add(nodes[i].Name, reply.Tasks)
		last.metered.Metered = last.metered.Plus(reply.Metered)
		last.metered.GPUs += gpusOn(step, nodes[i].Name)
	}
	for _, line := range rows {
		if err := r.out.Row(line); err != nil {
			return err
		}
	}
	return nil
}

func gpusOn(step *api.Step, node string) int64 {
	if i := slices.IndexFunc(step.Shares, func(s api.Share) bool { return s.Node == node }); i >= 0 {
		return gres.Count(step.Shares[i].Gres, api.GPU)
	}
	return gres.Total(step.Gres, api.GPU) // The script has one node, and no shares.
}
