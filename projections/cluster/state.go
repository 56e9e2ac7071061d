// Package cluster is the fold: the state of jobs, nodes and configuration that follows from the log.
//
// Apply is the only way state changes, live or in replay. It reads no clock, no random numbers and
// no map order, and does no I/O. Everything else in this package only reads, and so must its users:
// exported fields are for looking at. Package live keeps a State up to date for a running service.
//
// Events set a job's own fields. The indexes that let scheduling work without scanning (queues,
// timers, duties) are derived from those fields in one place, reindex, at the end of each frame.
package cluster

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// State is the cluster after some frame. It is not safe for concurrent use while Apply runs.
type State struct {
	events.Position
	// Version is the log's. A change to the fold's rules applies only from the version that brings it.
	Version int
	// Writers holds each service's last frame.
	Writers map[events.Writer]LastFrame

	// Site is the configuration. It is replaced, never changed, so it may be kept and shared.
	Site         *placement.Site
	ConfigDigest string
	// Nodes are in the order of Site.Config.Nodes.
	Nodes  []*Node
	Counts api.JobCounts
	// PayloadsSealed is the batch of payloads below which no new job will refer.
	PayloadsSealed uint64

	nextJobID    uint64
	orderOffset  uint64
	jobs         btree.Map[uint64, *Job]
	arrays       map[uint64]*Array
	licensesUsed map[string]int
	answers      answers
	// hardwareChanged says that a node has registered with other GPUs than the Site knows.
	hardwareChanged bool
	ledger          *policy.Ledger
	// rankedAt is when fair shares were last worked out, or 0 if that is due.
	rankedAt int64
	// issued are the ids of this cluster's own jobs.
	issued []idRange
	// runTimes are by user.
	runTimes map[string][2]int64
	// revocations and presets are sorted.
	revocations []api.Revocation
	presets     []api.Preset

	reservations      []*reserve.Reservation
	lastReservationID uint32
	// nextBoundary is when one next starts or ends. reservationOver says that one waits only for its jobs.
	nextBoundary    int64
	reservationOver bool

	queues    []*Queue
	duties    btree.Map[uint64, *Job]
	attended  btree.Map[uint64, *Job]
	insiders  btree.Map[uint64, *Job]
	scripted  btree.Map[uint64, *Job]
	staged    btree.Map[uint64, *Job]
	displaced btree.Map[uint64, *Job]
	timers    *btree.BTreeG[timer]
	ended     *btree.BTreeG[timer]
	namesakes *btree.BTreeG[namesake]
	waiters   map[waitKey][]*Job

	pool *pool

	// What the frame being applied has done so far.
	changes  Changes
	dirty    []*Job
	awakened []waitKey
}

// New returns the state before the first frame.
func New() *State { return NewBeside(nil) }

// NewBeside is New for a process that has another state of the same log.
func NewBeside(lender Lender) *State {
	site := placement.NewSite(&api.Config{})
	return &State{
		Writers:      map[events.Writer]LastFrame{},
		Site:         site,
		ledger:       policy.NewLedger(site, policy.NewBook()),
		arrays:       map[uint64]*Array{},
		licensesUsed: map[string]int{},
		runTimes:     map[string][2]int64{},
		answers:      answers{replies: map[events.RequestKey][]byte{}},
		timers:       newTree(timer.less),
		ended:        newTree(timer.less),
		namesakes:    newTree(namesake.less),
		waiters:      map[waitKey][]*Job{},
		pool:         newPool(lender),
	}
}

func newTree[T any](less func(a, b T) bool) *btree.BTreeG[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

// Now is log time in Unix seconds.
func (s *State) Now() int64 { return s.Time().Unix() }

// Config is the configuration. It is empty until the first Configured event.
func (s *State) Config() *api.Config { return s.Site.Config }

// Configured reports whether the log has a configuration yet.
func (s *State) Configured() bool { return s.ConfigDigest != "" }

// NextJobID is the lowest id that has not been given out.
func (s *State) NextJobID() uint64 { return max(s.nextJobID, s.Config().FirstJobID, 1) }

// Job returns the record with the given id, or nil.
func (s *State) Job(id uint64) *Job {
	job, _ := s.jobs.Get(id)
	return job
}

// Jobs yields every record, in order of id.
func (s *State) Jobs() iter.Seq[*Job] { return s.between(0, s.nextJobID) }

func (s *State) between(first, limit uint64) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		s.jobs.Ascend(first, func(id uint64, job *Job) bool { return id < limit && yield(job) })
	}
}

// Remembers reports whether any part of what was submitted under an id is still in memory.
func (s *State) Remembers(id uint64) bool { return s.arrays[id] != nil || s.Job(id) != nil }

// Records is how many job records are in memory.
func (s *State) Records() int { return s.jobs.Len() }

// LicensesUsed is how many licences of one kind running jobs hold.
func (s *State) LicensesUsed(name string) int { return s.licensesUsed[name] }

// LicensesFree is how many licences of one kind are left.
func (s *State) LicensesFree(name string) int {
	for _, license := range s.Config().Licenses {
		if license.Name == name {
			return license.Count - s.licensesUsed[name]
		}
	}
	return 0
}
