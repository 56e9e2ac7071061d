package srun

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/console"
	"github.com/sluice-hpc/sluice/internal/iopattern"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// route is where one of a task's three streams leads.
type route struct {
	// onNode is a file on the task's node. Without one the stream passes through srun, to the file
	// here or else to srun's own.
	onNode, here string
}

// route reads a value of --input, --output or --error for one task.
func (s *step) route(p *part, mode string, node, rank int) route {
	if s.parts[0].terminal != nil {
		mode = "0"
	}
	only, err := strconv.ParseUint(mode, 10, 31)
	switch isRank := err == nil && int(only) < s.tasks; {
	case mode == "", strings.EqualFold(mode, "all"), isRank && int(only) == rank:
		return route{}
	case strings.EqualFold(mode, "none"), mode == os.DevNull, isRank:
		return route{onNode: os.DevNull}
	}
	job := p.job
	values := iopattern.Values{JobID: s.jobs[0].JobID, Step: strconv.Itoa(s.number), User: job.Owner.User, JobName: job.Spec.Name}
	if job.Array != nil {
		values.ArrayJobID, values.ArrayTask = job.Array.JobID, job.Array.Task
	}
	values.Host, values.NodeIndex, values.Rank = s.shares[node].Node, node, rank
	name := iopattern.Expand(mode, values)
	// A name that would differ for another task or node is a file on each node.
	values.Host, values.NodeIndex, values.Rank = "-", node+1, rank+1
	if name != iopattern.Expand(mode, values) {
		return route{onNode: jobopts.Absolute(p.Request.Chdir, name)}
	}
	return route{here: name}
}

func (p *part) errorMode() string { return cmp.Or(p.errors, p.output) }

func (s *step) redirect(p *part, node int, task *stepio.Task) {
	input := s.route(p, p.input, node, task.Rank)
	if task.Stdin = input.onNode; s.noInput && input == (route{}) {
		task.Stdin = os.DevNull
	}
	task.Stdout = s.route(p, p.output, node, task.Rank).onNode
	task.Stderr = s.route(p, p.errorMode(), node, task.Rank).onNode
}

func (s *step) appends(p *part) bool {
	return p.openMode == "append" || p.openMode == "" && (s.site.JobFileAppend || len(s.parts) > 1)
}

// streams is srun's end of the tasks' input and output.
type streams struct {
	input io.Reader
	parts []*part
	// printers has one for each part, and files those that they write, by name.
	printers []*stepclient.Printer
	files    map[string]*os.File
}

func (s *step) openStreams() (*streams, error) {
	opened := &streams{input: console.Input(), parts: s.parts, files: map[string]*os.File{}}
	inputs := map[string]bool{}
	for _, p := range s.parts {
		here := func(mode string) string { return s.route(p, mode, p.firstNode, p.firstRank).here }
		stdout, err := opened.create(here(p.output), s.appends(p), os.Stdout)
		if err != nil {
			return nil, fmt.Errorf("Could not open stdout file: %w", err)
		}
		stderr, err := opened.create(here(p.errorMode()), s.appends(p), os.Stderr)
		if err != nil {
			return nil, fmt.Errorf("Could not open stderr file: %w", err)
		}
		opened.printers = append(opened.printers, stepclient.NewPrinter(stdout, stderr, s.labelWidth(p)))
		if name := here(p.input); name != "" {
			inputs[name] = true
			if opened.input, err = os.Open(name); err != nil {
				return nil, fmt.Errorf("Could not open stdin file: %w", err)
			}
		}
	}
	if len(inputs) > 1 {
		return nil, errors.New("the parts of a step can read different files only by a pattern with %t")
	}
	return opened, nil
}

func (s *streams) create(name string, keep bool, own *os.File) (file *os.File, err error) {
	if name == "" {
		return own, nil
	}
	// Appending in any case, since the batch script or a task may write to the same file.
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !keep {
		flags |= os.O_TRUNC
	}
	if s.files[name] == nil {
		s.files[name], err = os.OpenFile(name, flags, 0o666)
	}
	return s.files[name], err
}

func (s *streams) printer(rank int) *stepclient.Printer {
	return s.printers[max(0, sort.Search(len(s.parts), func(i int) bool { return s.parts[i].firstRank > rank })-1)]
}

// Write implements stepclient.Output.
func (s *streams) Write(stream stepio.Kind, rank int, text []byte) error {
	return s.printer(rank).Write(stream, rank, text)
}

// EndLines implements stepclient.Output.
func (s *streams) EndLines(rank int) error { return s.printer(rank).EndLines(rank) }

// close matters on a network file system, which may report a full disk only now.
func (s *streams) close() (err error) {
	for _, file := range s.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
