package audit

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// exportMode keeps an export to its owner, as the log is kept to administrators.
const exportMode = 0o600

// download hands over the log's frames up to its head at the start. It returns the first page,
// which names that head.
func (o *options) download(ctx context.Context, env *cli.Env, take func(events.Stored) error) (*api.FramesReply, error) {
	conn, err := o.source.Connect(ctx, env, "")
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	first, err := conn.Frames(ctx, 0)
	for page, after := first, uint64(0); err == nil; page, err = conn.Frames(ctx, after) {
		if len(page.Frames) == 0 {
			return nil, fmt.Errorf("frame %d is missing: the log ended at frame %d a moment ago", after+1, first.Head)
		}
		for _, frame := range page.Frames {
			if err := take(events.Stored{Seq: frame.Sequence, Nanos: frame.Nanos, Data: frame.Data}); err != nil {
				return nil, err
			}
			if after = frame.Sequence; after >= first.Head {
				return first, nil
			}
		}
	}
	return nil, err
}

// checkHead compares the frames as they are stored now with what the gateway read when they were new.
func checkHead(at events.Position, head *api.FramesReply) error {
	if at.Hash.String() == head.HeadHash {
		return nil
	}
	return fmt.Errorf("frame %d or one shortly before it was altered: the hash there is %s, but the running cluster has %s", at.Seq, at.Hash, head.HeadHash)
}

func (o *options) export(ctx context.Context, env *cli.Env, operands []string) error {
	path := operands[0]
	if info, err := os.Lstat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot export to %s: expected the name of a regular file", path)
	}
	var at events.Position
	var head *api.FramesReply
	err := atomicfile.Stream(path, exportMode, func(out io.Writer) (err error) {
		exporter := audit.NewExporter(out)
		if head, err = o.download(ctx, env, exporter.Add); err != nil {
			return err
		}
		at = exporter.Position()
		return exporter.Finish(time.UnixMilli(head.Millis).UnixNano())
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(env.Stdout, "Exported %d frames to %s\n", at.Seq, path)
	printHead(env, at)
	return checkHead(at, head)
}

func printHead(env *cli.Env, at events.Position) {
	fmt.Fprintf(env.Stdout, "Head: seq:%d at %s\nHead hash: %s\n", at.Seq, at.Time().Format(textTime), at.Hash)
}
