// Package importer adds the jobs in the output of Slurm's sacct to history.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/sacctfile"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// A request holds at most so many jobs, and about so many bytes.
const (
	batchJobs  = 2000
	batchBytes = 2 << 20
)

// Command describes "sluice import".
func Command() *cli.Command {
	return &cli.Command{
		Name: "import", Summary: "Add the finished jobs that Slurm's sacct -P lists to this cluster's history.", Usage: []string{"[options] file..."},
		Options: func() getopt.Table { return new(importer).table() }, Run: run,
		Sections: func() []cli.Section {
			return []cli.Section{{Title: "Files", Text: "A file may be compressed with gzip, and `-` is standard input. Times are read in the zone of `TZ`. " +
				"On the old cluster, run:\n\n    sacct -a -D -P -S 2000-01-01 -o " + sacctfile.Fields + "\n"}}
		},
	}
}

type importer struct {
	conn   *client.Client
	dryRun bool

	batch        []api.Record
	bytes        int
	added, known int
}

func (im *importer) table() getopt.Table {
	return append(getopt.Table{{Long: "dry-run", Short: 'n', Help: "check the files, and add nothing", Set: getopt.Flag(&im.dryRun)}}, cli.HelpOnly()...)
}

func run(ctx context.Context, env *cli.Env) error {
	im := new(importer)
	paths, err := env.Parse(im.table())
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return getopt.SyntaxError("name a file")
	}
	// Every line is checked before any is sent.
	files, jobs := make([]*os.File, len(paths)), 0
	for i, path := range paths {
		if files[i], err = openTwice(env, path); err != nil {
			return err
		}
		defer files[i].Close() //nolint:errcheck // It is only read.
		left, err := sacctfile.Read(files[i], time.Local, func(*api.Record) error { jobs++; return nil })
		if err != nil {
			return fmt.Errorf("%s: %w; nothing was imported", path, err)
		}
		if left.Unfinished+left.Steps > 0 {
			env.Warnf("%s: left out %s, and %s without their job or past its first %d",
				path, counted(left.Unfinished, "unfinished job"), counted(left.Steps, "step"), sacctfile.MaxSteps)
		}
	}
	if im.dryRun {
		fmt.Fprintf(env.Stdout, "%s can be read.\n", counted(jobs, "job"))
		return nil
	}
	if im.conn, err = env.Connect(ctx); err != nil {
		return err
	}
	defer im.conn.Close()
	for i := 0; err == nil && i < len(files); i++ {
		err = im.importFile(ctx, files[i])
	}
	were := "were"
	if im.known == 1 {
		were = "was"
	}
	fmt.Fprintf(env.Stdout, "Imported %s; %d %s there already.\n", counted(im.added, "job"), im.known, were)
	return err
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// openTwice returns a file that can be read again, which takes a copy of a pipe.
func openTwice(env *cli.Env, path string) (*os.File, error) {
	source := env.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, nil
		}
		defer file.Close() //nolint:errcheck // It is only read.
		source = file
	}
	spool, err := os.CreateTemp("", "sluice-import-")
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(spool, source)
	_, rewindErr := spool.Seek(0, io.SeekStart)
	return spool, errors.Join(err, rewindErr, os.Remove(spool.Name()))
}

func (im *importer) importFile(ctx context.Context, file *os.File) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var refused error
	_, err := sacctfile.Read(file, time.Local, func(record *api.Record) error {
		if im.batch, im.bytes = append(im.batch, *record), im.bytes+record.Msgsize(); len(im.batch) >= batchJobs || im.bytes >= batchBytes {
			refused = im.send(ctx)
		}
		return refused
	})
	if err != nil {
		return cmp.Or(refused, err)
	}
	return im.send(ctx)
}

// attempt tells apart the runs of one id: those of a requeued job, and those from before Slurm's ids wrapped round.
type attempt struct {
	id            string
	submit, start int64
}

func attemptOf(job *api.Job) attempt {
	name := jobref.Format(job)
	if job.Array != nil && job.Array.Task == nil {
		name = fmt.Sprintf("%d_[%s]", job.Array.JobID, job.Array.Tasks)
	}
	return attempt{name, job.SubmitTime, job.StartTime}
}

// send leaves out what history already has, and numbers each new attempt after those.
func (im *importer) send(ctx context.Context) error {
	batch, request := im.batch, api.HistoryRequest{Duplicates: true, Until: math.MaxUint32, WholeHet: new(false)}
	if im.batch, im.bytes = nil, 0; len(batch) == 0 {
		return nil
	}
	for i := range batch {
		request.Filter.IDs = append(request.Filter.IDs, api.Value(attemptOf(&batch[i].Job).id))
	}
	seen, next := map[attempt]bool{}, map[uint64]int{}
	for page, err := range im.conn.History(ctx, request) {
		if err != nil {
			return err
		}
		for i := range page.Records {
			job := &page.Records[i].Job
			seen[attemptOf(job)], next[job.JobID] = true, max(next[job.JobID], job.Restarts+1)
		}
	}
	var fresh []api.Record
	for _, record := range batch {
		if key := attemptOf(&record.Job); !seen[key] {
			seen[key], record.Job.Restarts = true, next[record.Job.JobID]
			next[record.Job.JobID]++
			fresh = append(fresh, record)
		}
	}
	if len(fresh) > 0 {
		if err := im.conn.Import(ctx, fresh); err != nil {
			return err
		}
	}
	im.added, im.known = im.added+len(fresh), im.known+len(batch)-len(fresh)
	return nil
}
