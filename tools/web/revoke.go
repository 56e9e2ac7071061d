package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/textfile"
	"github.com/sluice-hpc/sluice/internal/ticket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const maxTokenBytes = 16 << 10

// RevokeCommand describes "sluice revoke".
func RevokeCommand() *cli.Command {
	var user string
	var all bool
	table := append(getopt.Table{
		{Long: "all", Help: "revoke every token and session so far, in place of one", Set: getopt.Flag(&all)},
		{Long: "user", Arg: "name", Help: "whose they are (default: the token's user, or you); others' are for administrators", Set: getopt.String(&user)},
	}, cli.HelpOnly()...)
	return &cli.Command{
		Name: "revoke", Summary: "Revoke the token on standard input, with its renewals, or all of a user's.", Usage: []string{"[options] <token", "--all [options]"},
		Options: func() getopt.Table { return table },
		Run: func(ctx context.Context, env *cli.Env) (err error) {
			if err := env.ParseOptions(table); err != nil {
				return err
			}
			var request api.RevokeRequest
			if !all {
				if request, err = revocationOf(env.Stdin); err != nil {
					return err
				}
			}
			request.User = cmp.Or(user, request.User)
			return revoke(ctx, env, request)
		},
	}
}

// revocationOf takes a token from a reader and not from an argument, which other users could see.
func revocationOf(in io.Reader) (api.RevokeRequest, error) {
	text, err := textfile.ReadAll(in, maxTokenBytes)
	claims, ok := ticket.Read(strings.TrimPrefix(strings.TrimSpace(text), locate.EnvSlurmToken+"="))
	switch {
	case err != nil:
	case !ok:
		err = errors.New("standard input is not a token")
	}
	return api.RevokeRequest{User: claims.User, ID: claims.ID, Until: claims.Until()}, err
}

func revoke(ctx context.Context, env *cli.Env, request api.RevokeRequest) error {
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Revoke(ctx, request); err != nil {
		return err
	}
	what := "the token"
	if request.ID == "" {
		// Tokens are dated to the second, so one made in this second would count as revoked.
		what = "all tokens"
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	}
	fmt.Fprintf(env.Stdout, "Revoked %s of %s\n", what, cmp.Or(request.User, conn.User()))
	return nil
}
