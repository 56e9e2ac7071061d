package tracesim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/sacctfile"
	"github.com/sluice-hpc/sluice/internal/textfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// MaxJobs bounds a trace, since all of its jobs stay in memory.
const MaxJobs = 2_000_000

// Job is one of a trace. Times are seconds.
type Job struct {
	Submit, Run int64
	// Limit is in minutes, or api.Unlimited.
	Limit                         int
	User, Account, QOS, Partition string
	CPUs, Nodes, GPUs             int
	// Mem is in MiB, over all of its nodes.
	Mem      int64
	Licenses []api.License
}

// Trace is jobs, and how many of its source's could not be used.
type Trace struct {
	Jobs    []Job
	Skipped int
}

func (t *Trace) add(job Job) error {
	if job.Run <= 0 || job.Submit < 0 || job.CPUs <= 0 || job.Limit == 0 {
		t.Skipped++
	} else if t.Jobs = append(t.Jobs, job); len(t.Jobs) > MaxJobs {
		return fmt.Errorf("a trace may have %d jobs", MaxJobs)
	}
	return nil
}

// AddRecord takes a job from history. It arrives when it became eligible, which stands for its dependencies and holds.
func (t *Trace) AddRecord(record *api.Record) error {
	j := &record.Job
	job := Job{
		Submit: cmp.Or(j.EligibleTime, j.SubmitTime), Limit: j.Spec.TimeLimit, Licenses: j.Spec.Licenses,
		User: j.Owner.User, Account: j.Spec.Account, QOS: j.Spec.QOS, Partition: j.Partition,
		CPUs: j.CPUs, Nodes: j.Nodes, Mem: j.Mem, GPUs: int(gres.Total(j.Gres, api.GPU)),
	}
	if len(j.Shares) > 0 && j.EndTime != 0 {
		job.Run = max(j.EndTime-j.StartTime-j.SuspendedSeconds, 1)
	}
	if job.Limit > 0 {
		job.Run = min(job.Run, int64(job.Limit)*60)
	}
	return t.add(job)
}

var errIsSacct = errors.New("it is the output of sacct")

// ReadTrace reads an SWF trace, or else the output of sacct -P.
func ReadTrace(file io.ReadSeeker) (*Trace, error) {
	t, first := new(Trace), true
	err := textfile.EachLine(file, func(_ int, line string) error {
		if first && sacctfile.IsHeader(line) {
			return errIsSacct
		}
		if first = false; line[0] == ';' || line[0] == '#' {
			return nil
		}
		return t.addSWF(strings.Fields(line))
	})
	if errors.Is(err, errIsSacct) {
		if _, err = file.Seek(0, io.SeekStart); err == nil {
			var left sacctfile.Summary
			left, err = sacctfile.Read(file, time.Local, t.AddRecord)
			t.Skipped += left.Unfinished
		}
	}
	return t, err
}

// The places of the fields of the Standard Workload Format.
const (
	swfSubmit, swfRun, swfGiven, swfAsked, swfLimit, swfUser, swfGroup = 1, 3, 4, 7, 8, 11, 12
	swfFields                                                          = 18
)

func (t *Trace) addSWF(fields []string) error {
	if len(fields) < swfFields {
		return fmt.Errorf("it has %d fields, and a job in SWF has %d", len(fields), swfFields)
	}
	var n [swfFields]int64
	for i := range n {
		value, err := strconv.ParseFloat(fields[i], 64)
		if inRange := math.Abs(value) < math.MaxUint32; err != nil || !inRange {
			return fmt.Errorf("field %d is %.40q, and not a number below 2^32", i+1, fields[i])
		}
		n[i] = int64(value)
	}
	if n[swfAsked] <= 0 {
		n[swfAsked] = n[swfGiven]
	}
	return t.add(Job{
		Submit: n[swfSubmit], Run: min(n[swfRun], n[swfLimit]), Limit: int((max(n[swfLimit], 0) + 59) / 60), CPUs: int(n[swfAsked]),
		User: fmt.Sprint("u", max(n[swfUser], 0)), Account: fmt.Sprint("g", max(n[swfGroup], 0)),
	})
}

// Fault is a server failing or coming back, so many seconds after the trace's first job.
type Fault struct {
	At int64
	// Server numbers the servers in the order in which they first fail.
	Server int
	Begins bool
}

// ReadFaults reads a JSON array of node_id, event_time in days, and event_type: fault_start or fault_end.
func ReadFaults(file io.Reader) (faults []Fault, err error) {
	var list []struct {
		Node string  `json:"node_id"`
		Days float64 `json:"event_time"`
		Type string  `json:"event_type"`
	}
	text, err := textfile.ReadAll(file, maxFaultBytes)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		return nil, err
	}
	servers := map[string]int{}
	for i, event := range list {
		if event.Type != "fault_start" && event.Type != "fault_end" || event.Days < 0 || event.Days > 1e4 {
			return nil, fmt.Errorf("event %d needs an event_type of fault_start or fault_end, and an event_time of up to 10,000 days", i+1)
		}
		if _, seen := servers[event.Node]; !seen {
			servers[event.Node] = len(servers)
		}
		faults = append(faults, Fault{int64(event.Days * 86400), servers[event.Node], event.Type == "fault_start"})
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	return faults, nil
}

const maxFaultBytes = 64 << 20
