package sacctfile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// row is one line. It keeps the first error, so that its readers need not check each value.
type row struct {
	*header
	values []string
	zone   *time.Location
	err    error
}

// text is the first of some columns that has a value.
func (r *row) text(names ...string) string {
	for _, name := range names {
		if at, has := r.columns[name]; has && strings.TrimSpace(r.values[at]) != "" {
			return strings.TrimSpace(r.values[at])
		}
	}
	return ""
}

func (r *row) fail(what, text string) {
	r.err = cmp.Or(r.err, fmt.Errorf("%.40q is not %s", text, what))
}

// scaled reads a number with an optional K, M, G, T or P, in powers of 1024. One without counts in plain.
func (r *row) scaled(text string, plain float64) int64 {
	digits := strings.TrimRight(text, "KMGTP")
	if len(digits) < len(text) {
		plain = math.Pow(1024, float64(strings.IndexByte("KMGTP", text[len(digits)])+1))
	}
	n, err := strconv.ParseFloat(cmp.Or(digits, "0"), 64)
	if inRange := n >= 0 && n*plain < 1<<60; err != nil || !inRange {
		r.fail("a number", text)
		return 0
	}
	return int64(n * plain)
}

func (r *row) count(names ...string) int {
	return int(min(r.scaled(r.text(names...), 1), math.MaxUint32))
}

func (r *row) moment(name string) int64 {
	text := r.text(name)
	if text == "" || strings.EqualFold(text, "Unknown") || strings.EqualFold(text, "None") {
		return 0
	}
	unix, err := strconv.ParseInt(text, 10, 64)
	for _, layout := range []string{timespec.Standard, time.DateTime, time.RFC3339} {
		if moment, notSo := time.ParseInLocation(layout, text, r.zone); notSo == nil {
			unix, err = moment.Unix(), nil
		}
	}
	if err != nil || unix < 0 || unix >= math.MaxUint32 {
		r.fail("a time such as 2030-01-20T12:34:00", text)
	}
	return unix
}

// micros reads [D-][HH:]MM:SS[.mmm].
func (r *row) micros(name string) int64 {
	whole, fraction, _ := strings.Cut(cmp.Or(r.text(name), "0"), ".")
	seconds, err := timespec.ParseSeconds(whole)
	part, notNumber := strconv.ParseFloat("0."+fraction+"0", 64)
	if err != nil || notNumber != nil || seconds < 0 {
		r.fail("a duration", r.text(name))
	}
	return seconds*1e6 + int64(math.Round(part*1e6))
}

func (r *row) timeLimit() int {
	text := r.text("timelimit", "timelimitraw")
	if text == "" || strings.EqualFold(text, "Partition_Limit") || strings.EqualFold(text, "INVALID") {
		return api.Unlimited
	}
	minutes, err := timespec.ParseLimit(text)
	if err != nil {
		r.fail("a time limit", text)
	}
	return cmp.Or(minutes, api.Unlimited)
}

func (r *row) exit() api.Exit {
	code, signal, _ := strings.Cut(r.text("exitcode"), ":")
	return api.Exit{Code: int(r.scaled(code, 1)), Signal: int(r.scaled(signal, 1))}
}

// state also reads the uid in "CANCELLED by 1000".
func (r *row) state() (state api.JobState, by *uint32) {
	name, uid, _ := strings.Cut(r.text("state"), " by ")
	if n, err := strconv.ParseUint(uid, 10, 32); err == nil {
		by = new(uint32(n))
	}
	state, known := cli.ParseJobState(strings.TrimSuffix(name, "+"))
	if !known {
		r.fail("a job's state", name)
	}
	return state, by
}

// times gives a job that never started no start.
func (r *row) times() (start, end int64) {
	start, end = r.moment("start"), r.moment("end")
	if _, hasEnd := r.columns["end"]; !hasEnd && start != 0 {
		end = start + cmp.Or(int64(r.count("elapsedraw")), r.micros("elapsed")/1e6)
	}
	// An hour that is lived twice, when the clocks go back, can make a job seem to end before it began.
	if end != 0 && end < start-3600 {
		r.fail("an end after the start", r.text("end"))
	} else if end != 0 && end < start {
		end += 3600
	}
	return start, end
}

// size is what a job or a step held.
type size struct {
	cpus, nodes int
	mem         int64
	billing     *int64
	gres        []api.GresCount
	licenses    []api.License
}

func (r *row) size() size {
	s := size{cpus: r.count("alloccpus", "ncpus", "reqcpus"), nodes: r.count("allocnodes", "nnodes")}
	untyped := map[string]int64{}
	for _, item := range cli.SplitList(r.text("alloctres", "reqtres")) {
		name, text, _ := strings.Cut(item, "=")
		label, isGres := strings.CutPrefix(name, tres.GresPrefix)
		switch kind, model, typed := strings.Cut(label, ":"); {
		case name == "cpu":
			s.cpus = int(r.scaled(text, 1))
		case name == "node":
			s.nodes = int(r.scaled(text, 1))
		case name == "mem":
			s.mem = r.scaled(text, 1<<20) >> 20
		case name == "billing":
			s.billing = new(r.scaled(text, 1))
		case isGres && typed:
			s.gres = append(s.gres, api.GresCount{Name: kind, Type: model, Count: r.scaled(text, 1)})
			untyped[kind] -= r.scaled(text, 1)
		case isGres:
			untyped[kind] += r.scaled(text, 1)
		case strings.HasPrefix(name, tres.LicensePrefix):
			s.licenses = append(s.licenses, api.License{Name: name[len(tres.LicensePrefix):], Count: int(r.scaled(text, 1))})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(untyped)) {
		if untyped[name] > 0 {
			s.gres = append(s.gres, api.GresCount{Name: name, Count: untyped[name]})
		}
	}
	return s
}
