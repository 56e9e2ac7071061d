package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// followPause is the wait between two looks at a log that had nothing more.
	followPause = 200 * time.Millisecond

	// Both layouts are ones that --at and --since read.
	textTime = timespec.Standard + ".000"
	jsonTime = textTime + "Z07:00"
)

func (o *options) story(ctx context.Context, env *cli.Env, operands []string) error {
	if err := o.setJob(operands[0]); err != nil {
		return err
	}
	return o.list(ctx, env, nil)
}

func (o *options) list(ctx context.Context, env *cli.Env, _ []string) error {
	if o.follow && o.source.Log != "" {
		return errors.New("--follow needs a cluster: an export does not grow")
	}
	conn, err := o.source.Connect(ctx, env, "")
	if err != nil {
		return err
	}
	defer conn.Close()
	for request := (api.AuditRequest{Filter: o.filter}); ; {
		page, err := conn.Audit(ctx, request)
		switch {
		case err == nil:
			request.After = page.Next
			if err := o.print(env.Stdout, page.Events); err != nil {
				return err
			}
			if page.Next == "" || page.AtHead && !o.follow {
				return nil
			}
			if !page.AtHead {
				continue
			}
		case o.follow && client.IsOutage(err):
			env.Warnf("%v; still following", err)
		default:
			return err
		}
		if err := env.Stdout.Flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followPause):
		}
	}
}

func (o *options) print(out io.Writer, events []api.AuditEvent) (err error) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, event := range events {
		at := time.UnixMilli(event.Millis)
		if o.json {
			err = encoder.Encode(struct {
				Time string `json:"time"`
				api.AuditEvent
			}{at.Format(jsonTime), event})
		} else {
			_, err = fmt.Fprintf(out, "%s  seq:%-6d %-17s  %s\n", at.Format(textTime), event.Sequence, event.Kind, event.Text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
