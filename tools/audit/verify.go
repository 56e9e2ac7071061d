package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/cli"
)

func (o *options) verify(ctx context.Context, env *cli.Env, operands []string) error {
	path := o.source.Log
	if len(operands) > 0 {
		// An empty name is most likely an unset variable, and must not pass for "the cluster".
		if path != "" || operands[0] == "" {
			return errors.New("name one file to verify")
		}
		path = operands[0]
	}
	verifier := audit.NewVerifier()
	take := func(stored events.Stored) error {
		if _, err := verifier.Next(stored); err != nil || o.head == nil {
			return err
		}
		return o.head.Pass(verifier.Position())
	}
	var err error
	if path != "" {
		err = readExport(path, env.Stdin, take)
	} else if head, downloadErr := o.download(ctx, env, take); downloadErr != nil {
		err = downloadErr
	} else {
		err = checkHead(verifier.Position(), head)
	}
	at := verifier.Position()
	if err == nil && o.head != nil {
		err = o.head.Met(at)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(path, "the cluster's log"), err)
	}
	fmt.Fprintf(env.Stdout, "OK: %d frames, %d events and %d jobs; the chain, the fences and the invariants hold\n", at.Seq, verifier.Events(), verifier.Jobs())
	printHead(env, at)
	if o.head != nil {
		fmt.Fprintf(env.Stdout, "The given hash vouches for frames 1 to %d of %d\n", o.head.Seq, at.Seq)
	}
	return nil
}

func readExport(path string, in io.Reader, take func(events.Stored) error) error {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return errors.Unwrap(err) // The caller names the file.
		}
		defer file.Close() //nolint:errcheck // It is only read.
		in = file
	}
	records, err := audit.NewExportReader(in)
	for err == nil {
		var stored events.Stored
		if stored, err = records.Next(); err == nil {
			err = take(stored)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
