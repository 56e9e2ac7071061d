package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

// newVerb makes a verb that takes the options in table, and gives run the operands.
func newVerb(verb cli.Command, table getopt.Table, run func(context.Context, *cli.Env, []string) error) *cli.Command {
	table = append(table, cli.HelpOptions('h')...)
	verb.Options = func() getopt.Table { return table }
	verb.Run = func(ctx context.Context, env *cli.Env) error {
		operands, err := env.Parse(table)
		if err != nil {
			return err
		}
		return run(ctx, env, operands)
	}
	return &verb
}

// optionsVerb makes a verb that takes the options in table, and no operands.
func optionsVerb(verb cli.Command, table getopt.Table, run func(context.Context, *cli.Env) error) *cli.Command {
	return newVerb(verb, table, func(ctx context.Context, env *cli.Env, operands []string) error {
		if len(operands) > 0 {
			return fmt.Errorf("unexpected argument %q", operands[0])
		}
		return run(ctx, env)
	})
}

// operandVerb makes a verb that takes the options in table, and one operand. Otherwise it fails with hint.
func operandVerb(verb cli.Command, table getopt.Table, hint string, run func(context.Context, *cli.Env, string) error) *cli.Command {
	return newVerb(verb, table, func(ctx context.Context, env *cli.Env, operands []string) error {
		if len(operands) != 1 {
			return errors.New(hint)
		}
		return run(ctx, env, operands[0])
	})
}

// fileVerb is operandVerb for a regular file, which need not exist.
func fileVerb(verb cli.Command, table getopt.Table, run func(context.Context, *cli.Env, string) error) *cli.Command {
	verb.Usage = []string{"[options] FILE"}
	return operandVerb(verb, table, "name one file", func(ctx context.Context, env *cli.Env, path string) error {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		return run(ctx, env, path)
	})
}

func stateOption(path *string) getopt.Option {
	return getopt.Option{Long: "state", Arg: "dir", Help: "the cluster's folder (default $XDG_STATE_HOME/sluice)", Set: getopt.String(path)}
}

func credFileOption(path *string) getopt.Option {
	return getopt.Option{Long: "cred", Arg: "file", Help: "the credential, which is read again when it changes", Set: getopt.String(path)}
}
