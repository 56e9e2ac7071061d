package usage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// IdleCommand returns "sluice idle".
func IdleCommand() *cli.Command {
	return &cli.Command{
		Name:    "idle",
		Summary: "Report the GPU-hours that jobs held and left idle, by user and account.",
		Usage:   []string{"[options]"},
		Options: func() getopt.Table { return new(idleOptions).table(time.Time{}) },
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Columns", Text: "`HELD` is GPU-hours, in which a part of a GPU counts as that fraction. `MEASURED` is those whose " +
				"utilisation is known, and `IDLE` those of them below `gpu_idle_percent`. `IDLE%` and `BUSY%`, the mean utilisation, " +
				"are of the measured hours. The period is widened to whole hours.\n"}}
		},
		Run: runIdle,
	}
}

type idleOptions struct {
	api.IdleGPUsRequest
	json bool
}

func (o *idleOptions) table(now time.Time) getopt.Table {
	return append(getopt.Table{
		{Long: "starttime", Short: 'S', Arg: "time", Help: "start at this time, in place of a week ago", Set: timespec.SetPast(&o.Since, now)},
		{Long: "endtime", Short: 'E', Arg: "time", Help: "end at this time, in place of now", Set: timespec.SetPast(&o.Until, now)},
		{Long: "by", Arg: "list", Help: "a row for each user, each account, or by default user,account", Set: o.setKeys},
		{Long: "json", Help: "print JSON", Set: getopt.Flag(&o.json)},
	}, cli.HelpOnly()...)
}

func (o *idleOptions) setKeys(list string) error {
	o.ByUser, o.ByAccount = false, false
	for _, key := range cli.SplitList(list) {
		if key != "user" && key != "account" {
			return fmt.Errorf("--by takes user, account or both, not %.40q", key)
		}
		o.ByUser, o.ByAccount = o.ByUser || key == "user", o.ByAccount || key == "account"
	}
	return nil
}

func runIdle(ctx context.Context, env *cli.Env) error {
	now := time.Now()
	o := idleOptions{IdleGPUsRequest: api.IdleGPUsRequest{Since: now.AddDate(0, 0, -7).Unix(), Until: now.Unix() + 1, ByUser: true, ByAccount: true}}
	if err := env.ParseOptions(o.table(now)); err != nil {
		return err
	}
	if o.Since > o.Until {
		return fmt.Errorf("the period starts at %s, after its end", timespec.Stamp(o.Since))
	}
	o.Since -= o.Since % 3600
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	reply := &api.IdleGPUsReply{}
	if err := conn.Call(ctx, api.OpIdleGPUs, &o.IdleGPUsRequest, reply); err != nil {
		return err
	}
	if o.json {
		return json.NewEncoder(env.Stdout).Encode(reply)
	}
	return o.writeHours(env.Stdout, reply.Rows)
}

func (o *idleOptions) writeHours(w io.Writer, all []api.GPUHours) error {
	row := func(user, account string, figures ...string) (cells []string) {
		if o.ByUser {
			cells = append(cells, user)
		}
		if o.ByAccount {
			cells = append(cells, account)
		}
		return append(cells, figures...)
	}
	rows := [][]string{row("USER", "ACCOUNT", "JOBS", "HELD", "MEASURED", "IDLE", "IDLE%", "BUSY%")}
	for _, h := range all {
		idle := missing
		if h.Measured > 0 {
			idle = fmt.Sprintf("%.2f", h.Idle)
		}
		rows = append(rows, row(h.User, cmp.Or(h.Account, missing), fmt.Sprint(h.Jobs), fmt.Sprintf("%.2f", h.Held), fmt.Sprintf("%.2f", h.Measured),
			idle, percentage(h.Idle, h.Measured), percentage(h.Busy, h.Measured)))
	}
	return writeTable(w, rows)
}
