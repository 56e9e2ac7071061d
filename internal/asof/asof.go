// Package asof gives commands the options --at and --log, which turn them to the past.
package asof

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Options say which log to look at, and when. The zero value is the live cluster, now.
type Options struct {
	At  *api.Moment
	Log string
}

// Table returns the rows for both options.
func (o *Options) Table() getopt.Table {
	return getopt.Table{
		{Long: "at", Arg: "moment", Help: "show things as they were at a past time, or after the frame seq:N", Set: Until(&o.At)},
		o.LogOption(),
	}
}

// LogOption returns the row for --log.
func (o *Options) LogOption() getopt.Option {
	return getopt.Option{Long: "log", Arg: "file", Help: "read a file from \"sluice audit export\", and not the cluster", Set: func(path string) error {
		if o.Log = path; path == "" {
			return getopt.SyntaxError("--log needs the name of a file")
		}
		return nil
	}}
}

// Past reports whether either option was given.
func (o *Options) Past() bool { return o.At != nil || o.Log != "" }

// Connect is env.ConnectTo, with the options applied.
func (o *Options) Connect(ctx context.Context, env *cli.Env, clusters string) (*client.Client, error) {
	if o.Log != "" {
		return o.open(ctx, env, clusters)
	}
	conn, err := env.ConnectTo(ctx, clusters)
	if err == nil && o.At != nil {
		conn.Rewind(*o.At)
	}
	return conn, err
}

// Since returns the setter of an option that begins a period: a second stands for its start.
func Since(into **api.Moment) func(string) error { return setter(into, 0) }

// Until returns the setter of an option that ends a period: a second stands for all of it.
func Until(into **api.Moment) func(string) error { return setter(into, time.Second-time.Millisecond) }

func setter(into **api.Moment, withinSecond time.Duration) func(string) error {
	return func(text string) error {
		moment, err := parseMoment(strings.TrimSpace(text), time.Now(), withinSecond)
		*into = &moment
		return err
	}
}

func parseMoment(text string, now time.Time, withinSecond time.Duration) (api.Moment, error) {
	digits, isSeq := strings.CutPrefix(strings.ToLower(text), "seq:")
	switch seq, err := strconv.ParseUint(digits, 10, 64); {
	case isSeq && (err != nil || seq == 0):
		return api.Moment{}, fmt.Errorf("invalid log sequence %.40q: expected a frame's number from 1 up, as in seq:42", text)
	case isSeq:
		return api.Moment{Sequence: seq}, nil
	case err == nil:
		return api.Moment{}, fmt.Errorf("%s could be a frame or a time: write seq:%[1]s for a frame, or uts%[1]s for Unix time", text)
	}
	// These two also take the fraction of a second that the audit commands print.
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		moment, err = time.ParseInLocation(timespec.Standard, text, now.Location())
	}
	if err != nil || !strings.ContainsAny(text, ".,") {
		if err != nil {
			moment, err = timespec.ParsePastMoment(text, now)
		}
		moment = moment.Add(withinSecond)
	}
	if err != nil {
		return api.Moment{}, fmt.Errorf("invalid moment %.40q: expected a form such as 16:00, 2030-01-20T12:34:00, now-1hour or seq:42", text)
	}
	return api.Moment{Millis: max(1, moment.UnixMilli())}, nil
}
