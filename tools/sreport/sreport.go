// Package sreport sums up what jobs held in a period.
package sreport

import (
	"bufio"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command describes sreport.
func Command() *cli.Command {
	return &cli.Command{
		Name: "sreport", Summary: "Report the use of the cluster in a period, by account, user, wckey or job size.",
		Usage:   []string{"[options] kind report [words...]", "[options] <commands"},
		Options: func() getopt.Table { return new(options).table() }, Sections: sections, Run: run,
	}
}

type options struct {
	style    accttable.Style
	clusters string
	units    units
	tres     []string
}

func (o *options) table() getopt.Table {
	always := func(string) error { return nil }
	return slices.Concat(getopt.Table{
		{Short: 't', Arg: "unit", Help: "Seconds, Minutes (the default), Hours, Percent, or SecPer, MinPer or HourPer for both", Set: getopt.Parsed(&o.units, parseUnits)},
		{Long: "tres", Short: 'T', Arg: "names", Env: []string{"SREPORT_TRES"}, Help: "count these, or ALL, in place of cpu", Set: func(list string) error {
			o.tres = cli.SplitList(strings.ToLower(list))
			return nil
		}},
		{Long: "all_clusters", Short: 'a', Help: "the same as without: there is one cluster", Set: always},
		{Long: "local", Help: "likewise", Set: always},
		{Long: "quiet", Short: 'Q', Help: "print only errors and the report, as without", Set: always},
		{Long: "verbose", Short: 'v', Ignored: "there is no more to say"},
		{Long: "cluster", Short: 'M', Arg: "name", Help: "fail unless this is the cluster's name", Set: getopt.String(&o.clusters)},
	}, o.style.Options(), cli.HelpOptions('h'))
}

// kind is one report.
type kind struct {
	group, name, title string
	// columns are the default ones, before those of the amounts.
	columns string
	build   func(*report) []row
}

func kinds() []kind {
	return []kind{
		{"cluster", "AccountUtilizationByUser", "Cluster/Account/User Utilization", "Account,Login,Proper", (*report).accountTree},
		{"cluster", "UserUtilizationByAccount", "Cluster/User/Account Utilization", "Login,Proper,Account", (*report).usersByAccount},
		{"cluster", "UserUtilizationByWCKey", "Cluster/User/WCKey Utilization", "Login,Proper,WCKey", (*report).usersByWCKey},
		{"cluster", "Utilization", "Cluster Utilization", "", (*report).cluster},
		{"cluster", "WCKeyUtilizationByUser", "Cluster/WCKey/User Utilization", "WCKey,Login,Proper", (*report).wckeys},
		{"job", "SizesByAccount", "Job Sizes", "Account", (*report).sizesByAccount},
		{"job", "SizesByAccountAndWCKey", "Job Sizes", "Account%-20", (*report).sizesByAccountAndWCKey},
		{"job", "SizesByWCKey", "Job Sizes by Wckey", "WCKey", (*report).sizesByWCKey},
		{"user", "TopUsage", "Users", "Login,Proper,Account", (*report).topUsers},
	}
}

func sections() []cli.Section {
	list := cli.Section{Title: "Reports", Header: []string{"Words", "Title"}, Text: "Any word may be cut short, and be in any letter case.\n"}
	for _, k := range kinds() {
		list.Rows = append(list.Rows, []string{k.group + " " + k.name, k.title})
	}
	return []cli.Section{list, {Title: "Words", Header: []string{"Word", "Does"}, Rows: [][]string{
		{"Start=TIME, End=TIME", "the period, by default yesterday"},
		{"Accounts=, Users=, Partitions=, WCKeys=", "only these; an account includes those beneath it"},
		{"Format=LIST", "columns: Cluster, Account, Login, Proper, WCKey, TresName, Used, Energy, and for Utilization Allocated, Down, PlannedDown, Idle, Planned, Reported"},
		{"Tree", "indent accounts"},
		{"TopCount=N, Group", "how many top users, and one row for all of a user's accounts"},
		{"Grouping=LIST, PrintJobCount", "the sizes at which a column begins, or Individual; count jobs, not time"},
		{"FlatView, AcctAsParent", "job sizes for each account as it stands, or for those beneath the ones named"},
	}}}
}

func run(ctx context.Context, env *cli.Env) error {
	o := options{units: units{name: "Minutes", seconds: 60}}
	args, err := env.Parse(o.table())
	if err != nil {
		return err
	}
	conn, err := env.ConnectTo(ctx, o.clusters)
	if err != nil {
		return err
	}
	defer conn.Close()
	execute := func(args []string) error {
		r, err := parseReport(&o, args, time.Now())
		if err == nil {
			err = r.fetch(ctx, conn)
		}
		if err != nil {
			return err
		}
		return r.print(env.Stdout)
	}
	if len(args) == 0 {
		return cli.Converse(env, bufio.NewScanner(env.Stdin), execute)
	}
	return execute(args)
}

func (r *report) fetch(ctx context.Context, conn *client.Client) error {
	accounts, err := conn.Accounts(ctx)
	if err == nil {
		err = cli.CheckClusters(r.clusters, accounts.Cluster)
	}
	if err != nil {
		return err
	}
	r.book, r.request.TRES = policy.BookOf(&accounts.Records), r.tres
	switch {
	case len(r.tres) == 0:
		r.request.TRES = []string{"cpu"}
	case r.tres[0] == "all":
		r.request.TRES = accounts.TRES[:min(len(accounts.TRES), api.MaxUsageTRES)]
	}
	for _, name := range r.request.TRES {
		// History may have devices and licences that the cluster no longer has.
		if !slices.Contains(accounts.TRES, name) && !strings.HasPrefix(name, tres.GresPrefix) && !strings.HasPrefix(name, tres.LicensePrefix) {
			return cli.Failf("sreport: fatal: No valid TRES given: %.40s is none of %s", name, strings.Join(accounts.TRES, ", "))
		}
	}
	wanted := roster.Filter{Accounts: slices.Clone(r.accounts)}
	wanted.AddSubAccounts(r.book)
	r.request.Filter.Accounts = wanted.Accounts
	r.usage, err = conn.Usage(ctx, r.request)
	return err
}
