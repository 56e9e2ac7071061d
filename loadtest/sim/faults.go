package main

import "time"

const (
	faultsInjected = 12
	snapshotsTaken = 3
	// maxFaultLength is twice SlurmdTimeout, so that some faults cost a node its runs and some do not.
	maxFaultLength = 40 * time.Second
	// maxTakeover is how long a standby may take to notice that nobody is at work.
	maxTakeover = 6 * time.Second
)

// fault harms something for the given period, if it is of the kind that lasts, and says what.
type fault struct {
	name   string
	inject func(w *world, period time.Duration) (victim string)
}

var faults = []fault{
	{"crash", toService(func(in *instance, _ time.Duration) { in.crash() })},
	{"pause", toService((*instance).pause)},
	{"cut off", toService((*instance).cutOff)},
	{"take over from a healthy", func(w *world, _ time.Duration) string {
		s := pick(w.dice, services...)
		w.startInstance(s)
		return string(s.name)
	}},

	{"crash", toAgent((*agent).crash)},
	{"crash at its next claim", toAgent(func(a *agent, _ time.Duration) { a.doomed = true })},
	{"pause", toAgent((*agent).pause)},
	{"cut off", toAgent((*agent).cutOff)},
	{"kill the keeper of", toAgent(func(a *agent, _ time.Duration) { a.machine.killKeeper() })},
	{"cut the power of", toAgent(func(a *agent, period time.Duration) {
		a.crash(period)
		a.machine.cutPower()
	})},

	{"pause", toBus((*bus).pause)},
	{"cut off", toBus((*bus).cutOff)},
	{"fill the disk of", toBus(func(b *bus, period time.Duration) {
		b.full++
		b.after(period, func() { b.full-- })
	})},
}

func toService(harm func(*instance, time.Duration)) func(*world, time.Duration) string {
	return func(w *world, period time.Duration) string {
		if len(w.instances) == 0 {
			return "nobody"
		}
		in := pick(w.dice, w.instances...)
		harm(in, period)
		return in.name
	}
}

func toAgent(harm func(*agent, time.Duration)) func(*world, time.Duration) string {
	return func(w *world, period time.Duration) string {
		a := pick(w.dice, w.machines...).agent
		harm(a, period)
		return a.name
	}
}

// toBus keeps its faults short, since nothing else can happen while they last.
func toBus(harm func(*bus, time.Duration)) func(*world, time.Duration) string {
	return func(w *world, period time.Duration) string {
		harm(w.bus, period/4)
		return w.bus.name
	}
}

// planFaults spreads faults over the storm, and the snapshots from which services restart.
func (w *world) planFaults() {
	w.weather = weather{loss: pick(w.dice, 0, 0.01, 0.05), repeat: pick(w.dice, 0, 0.02, 0.2), late: pick(w.dice, 0, 0.02, 0.1)}
	chosen := some(w.dice, faults)
	for range faultsInjected {
		w.after(w.upTo(stormLength), func() {
			f, period := pick(w.dice, chosen...), w.upTo(pick(w.dice, maxTakeover, maxFaultLength))
			w.tracef("fault: %s %s (%.1f s)", f.name, f.inject(w, period), period.Seconds())
			w.faults++
		})
	}
	for range snapshotsTaken {
		w.after(w.upTo(stormLength), func() { w.bus.snapshots = append(w.bus.snapshots, must(w.referee.state.Snapshot())) })
	}
}

// standBy stands in for the lease: when the instance that it last started seems gone, it starts another.
func (w *world) standBy(s service, active *instance) {
	if active == nil || !active.healthy() {
		active = w.startInstance(s)
	}
	w.after(w.upTo(maxTakeover), func() { w.standBy(s, active) })
}

// breakage is a safeguard taken away on purpose, to show that the referee notices.
type breakage string

const (
	// brokenFence has the bus store a frame whatever its writer had seen.
	brokenFence breakage = "fence"
	// brokenKeys has users retry under a new key.
	brokenKeys breakage = "keys"
	// brokenJournal has agents restart without their journals.
	brokenJournal breakage = "journal"
)

var breakages = []breakage{brokenFence, brokenKeys, brokenJournal}
