// Package sacctmgr lists and changes accounts, users, associations and QOS.
package sacctmgr

import (
	"bufio"
	"context"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/asof"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/keyword"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/structured"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command describes sacctmgr.
func Command() *cli.Command {
	return &cli.Command{
		Name: "sacctmgr", Summary: "List and change accounts, users, associations and QOS.",
		Usage:   []string{"[options] command entity [words...]", "[options] <commands"},
		Options: func() getopt.Table { return new(session).table() }, Sections: sections, Run: run,
	}
}

type session struct {
	env   *cli.Env
	input *bufio.Scanner
	conn  *client.Client
	style accttable.Style
	past  asof.Options
	data  structured.Options

	immediate, quiet, readOnly, withAssociations bool
}

func (s *session) table() getopt.Table {
	return slices.Concat(getopt.Table{
		{Long: "associations", Short: 's', Help: "list associations with users and accounts, as WithAssoc does", Set: getopt.Flag(&s.withAssociations)},
		{Long: "immediate", Short: 'i', Help: "make changes without asking first", Set: getopt.Flag(&s.immediate)},
		{Long: "quiet", Short: 'Q', Help: "do not say what was changed", Set: getopt.Flag(&s.quiet)},
		{Long: "readonly", Short: 'r', Help: "refuse changes", Set: getopt.Flag(&s.readOnly)},
		{Long: "verbose", Short: 'v', Ignored: "there is no more to say"},
	}, s.style.Options(), s.data.Table(s.env), s.past.Table(), cli.HelpOptions('h'))
}

func run(ctx context.Context, env *cli.Env) (err error) {
	s := &session{env: env, input: bufio.NewScanner(env.Stdin)}
	args, err := env.Parse(s.table())
	if err != nil {
		return err
	}
	if s.conn, err = s.past.Connect(ctx, env, ""); err != nil {
		return err
	}
	defer s.conn.Close()
	if len(args) == 0 {
		return cli.Converse(env, s.input, func(args []string) error { return s.execute(ctx, args) })
	}
	return s.execute(ctx, args)
}

type command struct {
	names, usage, help string
	run                func(*session, context.Context, []string) error
}

func commands() []command {
	change := func(verb api.Verb) func(*session, context.Context, []string) error {
		return func(s *session, ctx context.Context, args []string) error { return s.change(ctx, verb, args) }
	}
	return []command{
		{"show list", "ENTITY [where] CONDITION... [format=LIST]", "list records", (*session).show},
		{"add create", "ENTITY NAMES [SETTING...]", "add an account, a user, a qos, a coordinator, or the name of another cluster", change(api.Add)},
		{"modify update", "ENTITY [where] CONDITION... set SETTING...", "change an account, a user, a qos or the cluster", change(api.Modify)},
		{"delete remove", "ENTITY [where] CONDITION...", "delete records, and all that is beneath them", change(api.Delete)},
		{"dump", "[CLUSTER] [file=PATH]", "write all records to a file, by default CLUSTER.cfg", (*session).dump},
		{"load", "[file=]PATH [clean]", "add and change records as a dump says, all or none; clean also deletes the others", (*session).load},
		{"help", "", "as --help", func(*session, context.Context, []string) error { return cli.ErrHelp }},
		{"version", "", "as --version", func(*session, context.Context, []string) error { return cli.ErrVersion }},
	}
}

func (s *session) execute(ctx context.Context, args []string) error {
	all := commands()
	i := keyword.Find(all, func(c *command) string { return c.names }, args[0])
	if i < 0 {
		return cli.Failf("invalid keyword: %s", args[0])
	}
	return all[i].run(s, ctx, args[1:])
}

func sections() []cli.Section {
	list := cli.Section{
		Title: "Commands", Header: []string{"Command", "Words", "Does"},
		Text: "Any word may be cut short, and be in any letter case. Accounts and limits are described in docs/accounts.md.\n",
	}
	for _, c := range commands() {
		list.Rows = append(list.Rows, []string{strings.ReplaceAll(c.names, " ", ", "), c.usage, c.help})
	}
	limits := cli.Section{
		Title: "Limits", Header: []string{"Names", "Of"}, ManualOnly: true,
		Text: "Each is a setting and a column. `-1` clears one, or one TRES of it.\n",
	}
	for i, key := range roster.LimitKeys(true) {
		of := "associations and QOS"
		if i >= len(roster.LimitKeys(false)) {
			of = "QOS"
		}
		if key.Inert {
			of += "; kept, with no effect"
		}
		limits.Rows = append(limits.Rows, []string{strings.ReplaceAll(key.Names, " ", ", "), of})
	}
	return []cli.Section{list, {Title: "Words", Header: []string{"Kind", "Words"}, Rows: [][]string{
		{"Entities", "account, association, cluster, coordinator, qos, tres, user, wckey"},
		{"Conditions", "Names, Accounts, Users, Partitions, QOS, Parent, Clusters, Descriptions, Organizations, DefaultAccount, AdminLevel, WCKeys, IDs"},
		{"Switches of show", "Tree, WithAssoc, WithCoord, WithSubAccounts, OnlyDefaults, WOPLimits, WOLimits, WithRawQOS"},
		{"Account settings", "Description, Organization, Parent"},
		{"User settings", "AdminLevel, DefaultAccount, DefaultWCKey, WCKeys"},
		{"Association settings", "Fairshare, Priority, QOS (also += and -=), DefaultQOS, Comment, RawUsage=0, and limits"},
		{"QOS settings", "Description, Priority, Flags, UsageFactor, Preempt, PreemptMode, PreemptExemptTime, GraceTime, RawUsage=0, and limits"},
	}}, limits}
}
