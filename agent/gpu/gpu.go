// Package gpu finds a machine's GPUs and reads them: NVIDIA's through NVML, and AMD's through sysfs.
package gpu

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Reading is a GPU at one moment. What could not be read is nil.
type Reading struct {
	// Busy is the recent utilisation, from 0 to 1.
	Busy     *float64
	MemBytes *int64
	// Millijoules and the counts of errors only ever rise.
	Millijoules, Milliwatts            *int64
	Celsius, Throttling                *int64
	CorrectedErrors, UncorrectedErrors *int64
	// ProcessMem and ProcessBusy are by process id. They are empty, and not nil, for a GPU that nobody uses.
	ProcessMem  map[int]int64
	ProcessBusy map[int]float64
	// XIDs are those since the last reading.
	XIDs []uint32
	// Lost says that the GPU has fallen off the bus.
	Lost bool
}

// Alarm says that a GPU has had a fault of its hardware.
type Alarm struct{ UUID, Cause string }

// card is one GPU, under its maker's driver.
type card interface {
	read() Reading
	// cut gives the GPU equal MIG instances of a profile, or none, unless it has just those.
	cut(profile string) (instances []api.MIGInstance, changed bool, err error)
}

// Set is a machine's GPUs. It is safe for concurrent use.
type Set struct {
	Found []api.FoundGPU
	// Alarms brings the faults that a driver announces. Others show only in readings.
	Alarms chan Alarm

	cards map[string]card
	stop  func()
}

// Open finds the GPUs. A machine without drivers has none, and that is no error.
func Open(log *slog.Logger) *Set {
	s := newSet()
	s.addNvidia(newGuard(log, callPatience))
	s.addAMD("/", newGuard(log, callPatience))
	return s
}

func newSet() *Set {
	return &Set{Alarms: make(chan Alarm, 64), cards: map[string]card{}, stop: func() {}}
}

func (s *Set) add(found api.FoundGPU, c card) {
	s.Found, s.cards[found.UUID] = append(s.Found, found), c
}

// Close lets go of the drivers.
func (s *Set) Close() { s.stop() }

// Read takes a reading of a GPU. No driver can hold it up for more than some seconds.
func (s *Set) Read(uuid string) Reading {
	if c := s.cards[uuid]; c != nil {
		return c.read()
	}
	return Reading{}
}

// Cut gives an idle GPU equal MIG instances of a profile, or with none makes it whole. It leaves
// alone a GPU that is so already.
func (s *Set) Cut(uuid, profile string) (instances []api.MIGInstance, changed bool, err error) {
	if c := s.cards[uuid]; c != nil {
		return c.cut(profile)
	}
	return nil, false, errors.New("the GPU is not there")
}

// modelName is a maker's name for a model as a type of generic resource.
func modelName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(" \t:,=()/", r) }), "_")
}
