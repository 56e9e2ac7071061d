// Package sacctfile reads the output of "sacct -P" or "sacct -p", with its header, into job records.
package sacctfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/textfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Fields is the format that keeps the most.
const Fields = "JobID,JobIDRaw,User,UID,Group,GID,Account,QOS,WCKey,Partition,Reservation,State,ExitCode,Submit,Eligible,Start,End," +
	"Suspended,Timelimit,Priority,AllocTRES,NodeList,NTasks,MaxRSS,UserCPU,SystemCPU,WorkDir,JobName"

// MaxSteps bounds the steps that are kept of one job.
const MaxSteps = 200

// Summary counts what was left out.
type Summary struct {
	// Unfinished jobs have not ended yet, and Steps are those past MaxSteps or without their job.
	Unfinished, Steps int
}

// header maps a column's name, in lower case, to its place.
type header struct {
	text, delimiter string
	columns         map[string]int
	count           int
}

// IsHeader reports whether a file's first line is that of sacct.
func IsHeader(line string) bool {
	return line[0] != ';' && line[0] != '#' && strings.Contains(strings.ToLower(line), "jobid")
}

func readHeader(line string) (*header, error) {
	// A comma will not do, since TRES and hostlists have them too.
	at := strings.IndexAny(line, "|;")
	if at < 0 {
		return nil, errors.New("the header's columns are not separated by | or ;, as sacct -P writes them")
	}
	delimiter := line[at : at+1]
	names := strings.Split(strings.ToLower(line), delimiter)
	h := &header{text: line, delimiter: delimiter, columns: map[string]int{}, count: len(names)}
	for i, name := range names {
		h.columns[strings.TrimSpace(name)] = i
	}
	for _, choices := range [][]string{{"JobID", "JobIDRaw"}, {"User", "UID"}, {"State"}, {"Start"}, {"End", "Elapsed", "ElapsedRaw"}} {
		if !slices.ContainsFunc(choices, func(name string) bool { _, has := h.columns[strings.ToLower(name)]; return has }) {
			return nil, fmt.Errorf("the header has no column %s; write the file with: sacct -a -D -P -S DATE -o %s", strings.Join(choices, " or "), Fields)
		}
	}
	return h, nil
}

// split gives the delimiters that are too many to a column of free text, since sacct does not escape them.
func (h *header) split(line string) (*row, error) {
	values := strings.Split(line, h.delimiter)
	for _, name := range []string{"submitline", "jobname", "comment"} {
		if at, has := h.columns[name]; has && len(values) > h.count {
			end := at + len(values) - h.count + 1
			values = slices.Replace(values, at, end, strings.Join(values[at:end], h.delimiter))
		}
	}
	if len(values) != h.count {
		return nil, fmt.Errorf("it has %d columns, and the header has %d", len(values), h.count)
	}
	return &row{header: h, values: values}, nil
}

// Read passes on each finished job, with its steps. Times are read in a zone. An error names its line.
func Read(r io.Reader, zone *time.Location, take func(*api.Record) error) (Summary, error) {
	var (
		left    Summary
		h       *header
		pending *api.Record
		lead    string
	)
	flush := func() (err error) {
		if pending != nil {
			err = take(pending)
		}
		pending = nil
		return err
	}
	err := textfile.EachLine(r, func(_ int, line string) (err error) {
		if h == nil || line == h.text {
			h, err = readHeader(line)
			return err
		}
		if strings.Trim(line, h.delimiter) == "" {
			return nil
		}
		row, err := h.split(line)
		if err != nil {
			return err
		}
		row.zone = zone
		id, step, isStep := strings.Cut(row.text("jobid", "jobidraw"), ".")
		switch {
		case isStep && id == lead && pending == nil:
		case isStep && (id != lead || len(pending.Steps) == MaxSteps):
			left.Steps++
		case isStep:
			row.addStep(pending, step)
		default:
			if err := flush(); err != nil {
				return err
			}
			if lead, pending = id, row.job(id); pending == nil && row.err == nil {
				left.Unfinished++
			}
		}
		return row.err
	})
	if err == nil && h == nil {
		err = errors.New("it is empty")
	}
	if err != nil {
		return left, err
	}
	return left, flush()
}
