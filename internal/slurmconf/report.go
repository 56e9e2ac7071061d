package slurmconf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Class says what Sluice makes of a key.
type Class string

// The classes.
const (
	// ClassHonoured keys do what they do in Slurm.
	ClassHonoured Class = "honoured"
	// ClassNotNeeded keys tune a part of Slurm that Sluice does without, or ask for nothing.
	ClassNotNeeded Class = "not needed"
	// ClassUnsupported keys ask for something that will not happen.
	ClassUnsupported Class = "unsupported"
)

// Finding is the verdict on one key in a file, or on one option in a key's list.
type Finding struct {
	File string
	Line int
	// Section is the kind of line, such as "PartitionName", or "gres.conf". It is empty for
	// cluster-wide keys.
	Section string
	// Key is in Slurm's spelling. An option follows its key, as in "SchedulerParameters=bf_window".
	// Values are left out, since some are secret.
	Key   string
	Class Class
	// Reason is empty for a key that is honoured.
	Reason string

	order int
}

// Unsupported names what the configuration asks for in vain, once each.
func Unsupported(findings []Finding) []string {
	var names []string
	for _, finding := range findings {
		name := finding.Key
		if finding.Section == gresFile {
			name = gresFile
		}
		if finding.Class == ClassUnsupported && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// position is a place in a file. Line 0 is the file as a whole.
type position struct {
	file string
	line int
	// order sorts positions as they were read, across included files.
	order int
}

func (p position) String() string {
	if p.line == 0 {
		return p.file
	}
	return p.file + ":" + strconv.Itoa(p.line)
}

// maxProblems is where reporting stops. A file with more is probably not a slurm.conf.
const maxProblems = 100

// report gathers findings and problems, so that one run shows them all.
type report struct {
	findings  []Finding
	problems  []problem
	positions int
}

type problem struct {
	at  position
	err error
}

// at returns a position that sorts after all earlier ones.
func (r *report) at(file string, line int) position {
	r.positions++
	return position{file: file, line: line, order: r.positions}
}

func (r *report) note(at position, section, key string, v verdict) {
	if v.class == ClassHonoured {
		v.reason = ""
	}
	r.findings = append(r.findings, Finding{
		File: at.file, Line: at.line, Section: section, Key: key, Class: v.class, Reason: v.reason, order: at.order,
	})
}

func (r *report) fail(at position, err error) {
	if !r.full() {
		r.problems = append(r.problems, problem{at, err})
	}
}

func (r *report) full() bool { return len(r.problems) >= maxProblems }

func (r *report) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return a.at.order - b.at.order })
	var errs []error
	for _, p := range r.problems {
		errs = append(errs, fmt.Errorf("%s: %w", p.at, p.err))
	}
	if r.full() {
		errs = append(errs, fmt.Errorf("stopped after %d errors", maxProblems))
	}
	return errors.Join(errs...)
}
