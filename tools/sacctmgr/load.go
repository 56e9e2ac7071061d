package sacctmgr

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *session) load(ctx context.Context, args []string) error {
	bare, path, clean, err := dumpWords(args)
	if path = cmp.Or(path, bare); err != nil || path == "" {
		return cmp.Or(err, cli.Failf(" No filename given, specify one with file=''"))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	changes, err := roster.ReadDump(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	ping, err := s.conn.Ping(ctx)
	if err != nil {
		return err
	}
	changed, err := s.commit(ctx, api.ChangeAccountsRequest{Changes: changes, Clean: clean}, ping.Cluster)
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was changed", path, err)
	}
	if !changed {
		fmt.Fprintln(s.env.Stdout, " Nothing new added.")
	}
	return nil
}
