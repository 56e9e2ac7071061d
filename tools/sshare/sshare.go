// Package sshare lists the fair-share tree.
package sshare

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/asof"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/internal/structured"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Command describes sshare.
func Command() *cli.Command {
	return &cli.Command{
		Name: "sshare", Summary: "List associations' shares, usage and fair-share factors.", Usage: []string{"[options]"},
		Options: func() getopt.Table { return new(options).table(nil) }, Run: run,
		Sections: func() []cli.Section {
			list := cli.Section{Title: "Fields", Header: []string{"Name", "Shows"}}
			for _, f := range fields(nil) {
				list.Rows = append(list.Rows, []string{f.Name, f.Help})
			}
			return []cli.Section{list}
		},
	}
}

type options struct {
	api.SharesRequest
	style            accttable.Style
	past             asof.Options
	data             structured.Options
	clusters, format string

	long, partition, onlyUsers, helpFormat bool
}

func (o *options) table(env *cli.Env) getopt.Table {
	return slices.Concat(getopt.Table{
		{Long: "accounts", Short: 'A', Arg: "names", Help: "only these accounts", Set: func(list string) error {
			o.Accounts = append(o.Accounts, cli.SplitList(strings.ToLower(list))...)
			return nil
		}},
		{Long: "all", Short: 'a', Help: "list all users, and not only you", Set: getopt.Flag(&o.AllUsers)},
		{Long: "users", Short: 'u', Arg: "names", Help: "list these users", Set: func(list string) error {
			o.Users = append(o.Users, cli.SplitList(list)...)
			return nil
		}},
		{Long: "Users", Short: 'U', Help: "leave out the accounts' own rows", Set: getopt.Flag(&o.onlyUsers)},
		{Long: "long", Short: 'l', Help: "show more columns", Set: getopt.Flag(&o.long)},
		{Long: "partition", Short: 'm', Help: "show the partition of each association", Set: getopt.Flag(&o.partition)},
		{Long: "format", Short: 'o', Arg: "fields", Help: "show these columns, each as NAME or NAME%WIDTH", Set: getopt.String(&o.format)},
		{Long: "helpformat", Short: 'e', Help: "list the fields", Set: getopt.Flag(&o.helpFormat)},
		{Long: "verbose", Short: 'v', Ignored: "there is no more to say"},
		cli.ClustersOption(&o.clusters),
	}, o.style.Options(), o.data.Table(env), o.past.Table(), cli.HelpOptions(0))
}

func (o *options) columns() string {
	start := "Account,User,"
	if o.partition {
		start += "Partition,"
	}
	if o.long {
		return cmp.Or(o.format, start+"RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins")
	}
	return cmp.Or(o.format, start+"RawShares,NormShares,RawUsage,EffectvUsage,FairShare")
}

func run(ctx context.Context, env *cli.Env) error {
	var o options
	if err := env.ParseOptions(o.table(env)); err != nil {
		return err
	}
	reply := new(api.SharesReply)
	if o.helpFormat {
		return accttable.WriteNames(env.Stdout, fields(reply))
	}
	chosen, err := accttable.Choose(fields(reply), o.columns())
	if err != nil {
		return err
	}
	conn, err := o.past.Connect(ctx, env, o.clusters)
	if err != nil {
		return err
	}
	defer conn.Close()
	if o.TRES = o.data.Wanted() || slices.ContainsFunc(chosen, func(f field) bool { return f.Name == "TRESRunMins" || f.Name == "GrpTRESRaw" }); len(o.Users) == 0 {
		o.Users = []string{conn.User()}
	}
	if err := conn.Call(ctx, api.OpShares, &o.SharesRequest, reply); err != nil {
		return err
	}
	if o.data.Wanted() {
		reply.Shares = slices.DeleteFunc(reply.Shares, func(s api.FairShare) bool { return o.onlyUsers && s.Key.User == "" })
		return o.data.Print(env, reply.Cluster, slurmdata.Shares.Is(*reply))
	}
	table := accttable.New(env.Stdout, chosen, o.style)
	err = table.Header()
	// As in Slurm, a row is indented by the rows above it that are listed.
	var above []int
	for _, share := range reply.Shares {
		if o.onlyUsers && share.Key.User == "" {
			continue
		}
		for len(above) > 0 && above[len(above)-1] >= share.Depth {
			above = above[:len(above)-1]
		}
		indent := len(above)
		if share.Key.User == "" {
			above = append(above, share.Depth)
		}
		share.Depth = indent
		err = cmp.Or(err, table.Row(&share))
	}
	return err
}

type field = accttable.Field[*api.FairShare]

// fields read the reply when they are printed.
func fields(reply *api.SharesReply) []field {
	isRoot := func(s *api.FairShare) bool { return s.Key == api.AssociationKey{Account: api.RootAccount} }
	unless := func(blank bool, format string, value any) string {
		if blank {
			return ""
		}
		return fmt.Sprintf(format, value)
	}
	minutes := func(counts []int64) string {
		items := make([]string, len(counts))
		for i, count := range counts {
			items[i] = fmt.Sprintf("%s=%d", reply.TRES[i], count)
		}
		return strings.Join(items, ",")
	}
	of := func(name string, width int, help string, value func(*api.FairShare) string) field {
		return field{Name: name, Width: width, Help: help, Value: value}
	}
	return []field{
		of("Account", -20, "the account, indented as in the tree", func(s *api.FairShare) string { return strings.Repeat(" ", s.Depth) + s.Key.Account }),
		of("Cluster", 10, "the cluster", func(*api.FairShare) string { return reply.Cluster }),
		of("EffectvUsage", 13, "its part of its parent's usage", func(s *api.FairShare) string { return fmt.Sprintf("%f", s.EffectiveUsage) }),
		of("FairShare", 10, "a user's rank among all users, from 0 to 1", func(s *api.FairShare) string { return unless(s.Key.User == "", "%f", s.Factor) }),
		of("GrpTRESMins", 30, "its limit on minutes", func(s *api.FairShare) string {
			return (&roster.LimitKey{Limit: api.GrpTRESMins, Unit: roster.TRESList}).Format(s.MinuteLimits, true)
		}),
		of("GrpTRESRaw", 30, "the minutes used against that limit, after decay", func(s *api.FairShare) string { return minutes(s.UsedMinutes) }),
		of("ID", 6, "the association's id", func(s *api.FairShare) string { return fmt.Sprint(s.ID) }),
		of("LevelFS", 10, "NormShares over EffectvUsage, by which siblings are ranked", func(s *api.FairShare) string {
			if s.Level == nil {
				return "inf"
			}
			return unless(isRoot(s), "%f", *s.Level)
		}),
		of("NormShares", 11, "its part of its siblings' shares", func(s *api.FairShare) string { return fmt.Sprintf("%f", s.NormShares) }),
		of("NormUsage", 11, "its part of the cluster's usage", func(s *api.FairShare) string { return unless(isRoot(s), "%f", s.NormUsage) }),
		of("Partition", 12, "the association's partition", func(s *api.FairShare) string { return s.Key.Partition }),
		of("RawShares", 10, "its shares", func(s *api.FairShare) string {
			if s.Shares == api.ParentShares {
				return "parent"
			}
			return unless(isRoot(s), "%d", s.Shares)
		}),
		of("RawUsage", 11, "billing-seconds used, after decay", func(s *api.FairShare) string { return fmt.Sprintf("%.0f", s.Usage) }),
		of("TRESRunMins", 30, "the minutes that its running jobs may still use", func(s *api.FairShare) string { return minutes(s.RunMinutes) }),
		of("User", 10, "the user", func(s *api.FairShare) string { return s.Key.User }),
	}
}
