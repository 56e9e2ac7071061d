// Package usage has the commands that read telemetry: "sluice top" and "sluice idle".
package usage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// TopCommand returns "sluice top".
func TopCommand() *cli.Command {
	return &cli.Command{
		Name:    "top",
		Summary: "Show what running jobs are using of CPUs, memory, GPUs and the network.",
		Usage:   []string{"[options]"},
		Options: func() getopt.Table { return new(topOptions).table() },
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Columns", Text: "Each is the job's last sample, added up over its nodes. `CPUS` is how many it keeps busy, " +
				"`GPU%` how busy its GPUs are, and `IN` and `OUT` are bytes a second. `-` is what was not measured.\n" +
				"On a terminal the table is redrawn until Ctrl-C. Otherwise it is printed once.\n"}}
		},
		Run: runTop,
	}
}

type topOptions struct {
	users      []string
	order      func(*api.Activity) float64
	interval   time.Duration
	once, json bool
}

// orders put the highest first.
func orders() map[string]func(*api.Activity) float64 {
	return map[string]func(*api.Activity) float64{
		"id":   func(a *api.Activity) float64 { return -float64(a.JobID) },
		"cpu":  func(a *api.Activity) float64 { return orZero(a.CPUs) },
		"mem":  func(a *api.Activity) float64 { return orZero(a.MemBytes) },
		"gpu":  func(a *api.Activity) float64 { return a.GPUs },
		"idle": func(a *api.Activity) float64 { return a.GPUs - *cmp.Or(a.BusyGPUs, &a.GPUs) },
		"net":  func(a *api.Activity) float64 { return orZero(a.InRate) + orZero(a.OutRate) },
	}
}

func orZero(value *float64) float64 { return *cmp.Or(value, new(0.0)) }

func (o *topOptions) table() getopt.Table {
	return append(getopt.Table{
		{Long: "user", Short: 'u', Arg: "list", Help: "show only these users' jobs", Set: func(list string) error { o.users = cli.SplitList(list); return nil }},
		{Long: "sort", Short: 'S', Arg: "key", Help: "order by gpu (the default), idle GPUs, cpu, mem, net or id", Set: o.setOrder},
		{Long: "iterate", Short: 'i', Arg: "seconds", Help: "redraw this often, in place of every 2 seconds", Set: o.setInterval},
		{Long: "once", Short: '1', Help: "print the table once", Set: getopt.Flag(&o.once)},
		{Long: "json", Help: "print the figures once, as JSON", Set: getopt.Flag(&o.json)},
	}, cli.HelpOnly()...)
}

func (o *topOptions) setOrder(key string) error {
	if o.order = orders()[strings.ToLower(key)]; o.order == nil {
		return fmt.Errorf("--sort takes one of %s, not %.40q", strings.Join(slices.Sorted(maps.Keys(orders())), ", "), key)
	}
	return nil
}

func (o *topOptions) setInterval(text string) error {
	seconds, err := strconv.ParseUint(text, 10, 16)
	if o.interval = time.Duration(seconds) * time.Second; err != nil || seconds == 0 {
		return fmt.Errorf("--iterate takes a number of seconds, not %.40q", text)
	}
	return nil
}

func runTop(ctx context.Context, env *cli.Env) error {
	o := topOptions{order: orders()["gpu"], interval: 2 * time.Second}
	if err := env.ParseOptions(o.table()); err != nil {
		return err
	}
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for ; ; time.Sleep(o.interval) {
		reply := &api.ActivityReply{}
		if err := conn.Call(ctx, api.OpActivity, &api.ActivityRequest{Users: o.users}, reply); err != nil {
			return err
		}
		slices.SortStableFunc(reply.Jobs, func(a, b api.Activity) int { return cmp.Compare(o.order(&b), o.order(&a)) })
		switch {
		case o.json:
			return json.NewEncoder(env.Stdout).Encode(reply)
		case o.once || !env.Terminal:
			return writeActivity(env.Stdout, reply.Jobs)
		}
		if err := redraw(env, reply); err != nil {
			return err
		}
	}
}

func redraw(env *cli.Env, reply *api.ActivityReply) error {
	const wipe, otherLines = "\x1b[H\x1b[2J", 4
	var held, busy float64
	for i := range reply.Jobs {
		held, busy = held+reply.Jobs[i].GPUs, busy+orZero(reply.Jobs[i].BusyGPUs)
	}
	fmt.Fprintf(env.Stdout, "%s%s  %d jobs hold %.4g GPUs and keep %.1f busy\n\n", wipe, timespec.Stamp(reply.Time), len(reply.Jobs), held, busy)
	jobs := reply.Jobs
	if _, rows, err := term.GetSize(syscall.Stdout); err == nil && rows > otherLines {
		jobs = jobs[:min(len(jobs), rows-otherLines)]
	}
	if err := writeActivity(env.Stdout, jobs); err != nil {
		return err
	}
	return env.Stdout.Flush()
}

func writeActivity(w io.Writer, jobs []api.Activity) error {
	number := func(format string, value *float64) string {
		if value == nil {
			return missing
		}
		return fmt.Sprintf(format, *value)
	}
	size := func(bytes *float64) string {
		if bytes == nil {
			return missing
		}
		return shortSize(*bytes)
	}
	rows := [][]string{{"JOBID", "USER", "ACCOUNT", "NODES", "CPUS", "MEM", "GPUS", "GPU%", "GPUMEM", "WATTS", "IN", "OUT"}}
	for _, a := range jobs {
		utilisation := missing
		if a.BusyGPUs != nil {
			utilisation = percentage(*a.BusyGPUs, a.GPUs)
		}
		rows = append(rows, []string{
			fmt.Sprint(a.JobID), a.User, cmp.Or(a.Account, missing), fmt.Sprint(a.Nodes), number("%.1f", a.CPUs), size(a.MemBytes),
			fmt.Sprintf("%.4g", a.GPUs), utilisation, size(a.GPUMemBytes), number("%.0f", a.GPUWatts), size(a.InRate), size(a.OutRate),
		})
	}
	return writeTable(w, rows)
}

// shortSize has at most four digits, so that a column does not jump about.
func shortSize(bytes float64) string {
	units := []string{"", "K", "M", "G", "T", "P"}
	for bytes >= 1024 && len(units) > 1 {
		bytes, units = bytes/1024, units[1:]
	}
	if bytes < 10 && units[0] != "" {
		return fmt.Sprintf("%.1f%s", bytes, units[0])
	}
	return fmt.Sprintf("%.0f%s", bytes, units[0])
}
