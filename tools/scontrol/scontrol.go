// Package scontrol shows and changes jobs, nodes, partitions and the configuration.
package scontrol

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice-hpc/sluice/internal/asof"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/structured"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command returns scontrol.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "scontrol",
		Summary:  "Show and change jobs, nodes, partitions and the configuration.",
		Usage:    []string{"[options] [command [arguments...]]"},
		Options:  func() getopt.Table { return new(session).options() },
		Sections: sections,
		Run:      run,
	}
}

// session is what lasts from one command to the next.
type session struct {
	env *cli.Env
	// conn is nil until a command needs the cluster.
	conn        *client.Client
	clusterName string
	asOf        asof.Options
	data        structured.Options

	all, details, future, oneLine bool
	quiet, verbose                bool

	// failed makes the exit status 1, and done stops the reading of commands.
	failed, done bool
}

func (s *session) options() getopt.Table {
	const noFederation = "there are no federations"
	return slices.Concat(getopt.Table{
		{Long: "all", Short: 'a', Env: []string{"SCONTROL_ALL"}, Help: "show hidden partitions and their jobs too", Set: getopt.Flag(&s.all)},
		cli.ClustersOption(&s.clusterName),
		{Long: "details", Short: 'd', Help: "show what a job holds on each node", Set: getopt.Flag(&s.details)},
		{Long: "federation", Env: []string{"SCONTROL_FEDERATION"}, Ignored: noFederation},
		{Long: "future", Short: 'F', Env: []string{"SCONTROL_FUTURE"}, Help: "show FUTURE nodes too", Set: getopt.Flag(&s.future)},
		{Long: "hide", Help: "leave out hidden partitions and their jobs (the default)", Set: getopt.Const(&s.all, false)},
		{Long: "local", Env: []string{"SCONTROL_LOCAL"}, Help: "show this cluster alone (the default)"},
		{Long: "oneliner", Short: 'o', Help: "print each record on one line", Set: getopt.Flag(&s.oneLine)},
		{Long: "quiet", Short: 'Q', Help: "let the exit status alone say that the cluster refused", Set: getopt.Flag(&s.quiet)},
		{Long: "sibling", Env: []string{"SCONTROL_SIBLING"}, Ignored: noFederation},
		{Long: "uid", Short: 'u', Arg: "user", Refused: "nobody acts as another user"},
		{Long: "verbose", Short: 'v', Help: "say more about why a request was refused", Set: getopt.Flag(&s.verbose)},
	}, s.data.Table(s.env), s.asOf.Table(), cli.HelpOptions('h'))
}

func run(ctx context.Context, env *cli.Env) error {
	s := &session{env: env}
	words, err := env.Parse(s.options())
	if err != nil {
		return err
	}
	defer s.disconnect()
	if len(words) == 0 {
		err = s.converse(ctx)
	} else {
		s.execute(ctx, words)
	}
	if err == nil && s.failed {
		return cli.Exit(1)
	}
	return err
}

// execute runs one command and prints its error, since more commands may follow.
func (s *session) execute(ctx context.Context, words []string) {
	if err := s.dispatch(ctx, words[0], words[1:]); err != nil {
		s.fail(err)
	}
}

func (s *session) fail(err error) {
	s.failed = true
	var failure *cli.Failure
	if errors.As(err, &failure) {
		s.env.Stderrf("%s", failure.Line)
	} else {
		s.env.Errorf("%v", err)
	}
}

// ask runs one exchange with the cluster. If that fails, it prints the cause after Slurm's label
// for the request and returns false.
func (s *session) ask(ctx context.Context, label string, exchange func(*client.Client) error) bool {
	err := s.connect(ctx)
	if err == nil {
		err = exchange(s.conn)
	} else if !errors.Is(err, client.ErrUnreachable) {
		s.fail(err)
		return false
	}
	if err != nil {
		s.refuse(label+": ", err, "")
	}
	return err == nil
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.conn == nil {
		s.conn, err = s.asOf.Connect(ctx, s.env, s.clusterName)
	}
	return err
}

func (s *session) disconnect() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// refuse fails the session and prints err between two pieces of Slurm's wording.
func (s *session) refuse(before string, err error, after string) {
	s.failed = true
	if s.quiet {
		return
	}
	message := err.Error()
	var refusal *api.Error
	if errors.As(err, &refusal) {
		message = refusal.Message
		if refusal.Detail != "" && (s.verbose || needsDetail(refusal.Code)) {
			s.env.Errorf("%s", refusal.Detail)
		}
	}
	s.env.Stderrf("%s%s%s", before, message, after)
}

// needsDetail reports whether a refusal's message alone would leave the user guessing. For the
// others, scripts expect Slurm's one line.
func needsDetail(code api.Code) bool {
	switch code {
	case api.CodeBadRequest, api.CodeTooLarge, api.CodeUnsupported, api.CodeInvalidOption, api.CodeInvalidConfig,
		api.CodeInvalidNodeState, api.CodeInternal:
		return true
	default:
		return false
	}
}
