package audit

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/signals"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// maxQuotedRunes bounds one piece of a user's text, and maxLineBytes a whole sentence.
	maxQuotedRunes = 256
	maxLineBytes   = 4096
)

// words are the parts that most sentences need.
type words struct {
	// who acted on what, where.
	who, what, where string
}

// sentence says what happened. It is empty for a kind that has none, which a test forbids.
func (f *fact) sentence(told *api.AuditEvent) string {
	w := words{who: cmp.Or(f.user, "the cluster"), what: "job " + told.Job, where: told.Nodes}
	if f.step != nil {
		w.what = "step " + told.Job
	}
	return cmp.Or(f.jobSentence(w), f.runSentence(w), f.clusterSentence(w), f.hardwareSentence(w), f.accountsSentence(w), f.siteSentence(w), f.denialSentence(), f.upkeepSentence())
}

func (f *fact) jobSentence(w words) string {
	switch e := f.event.(type) {
	case *events.JobSubmitted:
		return submitted(e, w)
	case *events.ArraySplit:
		return w.what + " was parted from the rest of its array"
	case *events.ArrayThrottled:
		if e.Throttle == 0 {
			return fmt.Sprintf("%s lifted the limit on how many tasks of %s run at once", w.who, w.what)
		}
		return fmt.Sprintf("%s limited %s to %s at once", w.who, w.what, count(e.Throttle, "task"))
	case *events.JobHeld:
		return fmt.Sprintf("%s held %s (%s hold)", w.who, w.what, e.Hold)
	case *events.JobReleased:
		return w.who + " released " + w.what
	case *events.JobUpdated:
		var old api.JobSpec
		if f.spec != nil {
			old = f.spec.Whole()
		}
		return fmt.Sprintf("%s updated %s: %s", w.who, w.what, listChanges(differences(&old, &e.Spec)))
	case *events.JobAllocated:
		return fmt.Sprintf("%s was given %s on %s in partition %s", w.what, size(e.Shares), w.where, e.Partition) +
			onlyIf(e.Backfilled, ", by backfill") + onlyIf(e.TimeLimit != 0, ", with its time limit cut to "+limit(e.TimeLimit))
	case *events.JobSignalled:
		return fmt.Sprintf("%s sent %s to %s", w.who, signal(e.Signal), w.what) + onlyIf(e.Batch && !e.Full, " (its batch shell alone)") +
			onlyIf(e.Full, " (all of its processes)") + onlyIf(e.Warning, ", ahead of its time limit")
	case *events.JobStopOrdered:
		return stopOrdered(e.Cause, w)
	case *events.JobSuspended:
		return w.who + " suspended " + w.what
	case *events.JobResumed:
		return w.who + " resumed " + w.what
	case *events.JobPreempted:
		return fmt.Sprintf("%s was preempted for job %d (%s)", w.what, e.For, strings.ToLower(string(e.Mode))) +
			onlyIf(e.Grace > 0, ", with "+count(e.Grace, "second")+" of grace")
	case *events.JobFinished:
		return fmt.Sprintf("%s ended as %s", w.what, e.State) + onlyIf(f.user != "", " by "+f.user) + onlyIf(e.Reason != "", " ("+e.Reason+")")
	case *events.JobRequeued:
		return fmt.Sprintf("%s requeued %s; history keeps the attempt as %s", w.who, w.what, e.Outcome) +
			onlyIf(e.Delay > 0, ", and the next waits for "+count(e.Delay, "second"))
	}
	return ""
}

func submitted(e *events.JobSubmitted, w words) string {
	spec := &e.Spec
	return fmt.Sprintf("%s submitted %s %s to %s, with time limit %s", w.who, w.what, quote(spec.Name), strings.Join(spec.Partitions, ","), limit(spec.TimeLimit)) +
		onlyIf(e.Hold != events.NotHeld, ", held") + onlyIf(spec.SubmitHost != "", ", from "+quote(spec.SubmitHost)) +
		onlyIf(spec.SubmitLine != "", ": "+quote(spec.SubmitLine))
}

func stopOrdered(cause nodeapi.StopCause, w words) string {
	if cause == nodeapi.StopCancel {
		return w.who + " cancelled " + w.what
	}
	return fmt.Sprintf("%s told %s to stop (%s)", w.who, w.what, strings.ReplaceAll(string(cause), "_", " "))
}

func (f *fact) runSentence(w words) string {
	switch e := f.event.(type) {
	case *events.RunStarted:
		return fmt.Sprintf("%s began attempt %d", w.what, e.Run.Run+1)
	case *events.RunEnded:
		return fmt.Sprintf("attempt %d at %s %s", e.Run.Run+1, w.what, ending(&e.End))
	case *events.StepCreated:
		return fmt.Sprintf("%s %s was given %s on %s", w.what, quote(e.Spec.Name), size(e.Shares), w.where) +
			onlyIf(e.Spec.SubmitLine != "", ": "+quote(e.Spec.SubmitLine))
	case *events.StepStarted:
		return w.what + " began on " + w.where
	case *events.StepEnded:
		return fmt.Sprintf("%s on %s %s", w.what, w.where, ending(&e.End))
	case *events.StepStopOrdered:
		return stopOrdered(e.Cause, w)
	case *events.ClientLost:
		return "the client of " + w.what + " left"
	}
	return ""
}

func ending(end *nodeapi.RunEnd) string {
	notes := onlyIf(end.OutOfMemory, ", out of memory") + onlyIf(end.Stopped, ", after the order to stop")
	switch {
	case end.Lost:
		return "was lost with its node"
	case end.Failure != "":
		return "could not be launched: " + quote(end.Failure)
	case end.Exit.Signal != 0:
		return "was killed by " + signal(end.Exit.Signal) + notes
	}
	return "exited with code " + strconv.Itoa(end.Exit.Code) + notes
}

func (f *fact) clusterSentence(w words) string {
	switch e := f.event.(type) {
	case nil:
		return fmt.Sprintf("instance %s became the %s service, in term %d", f.frame.Instance, f.frame.Writer, f.frame.Term)
	case *events.RequestAnswered:
		return fmt.Sprintf("the answer to %s's %s request was kept for retries", w.who, e.Request.Op)
	case *events.NodeRegistered:
		return fmt.Sprintf("node %s registered with %s and %s", e.Node, count(e.Machine.CPUs, "CPU"), memsize.Format(e.Machine.Mem)) +
			onlyIf(len(e.Machine.GPUs) > 0, ", and has "+count(len(e.Machine.GPUs), "GPU")) +
			onlyIf(e.Returned, ", and is back in service") + onlyIf(e.Fault != "", ", and is drained: "+quote(e.Fault))
	case *events.NodeLost:
		return "node " + e.Node + " stopped responding, and is down"
	case *events.NodesOrdered:
		return fmt.Sprintf("%s %s %s", w.who, orderVerb(e.Order), w.where) + onlyIf(e.Reason != "", ": "+quote(e.Reason))
	case *events.NodesRedefined:
		return fmt.Sprintf("%s updated %s: %s", w.who, w.where, listChanges(nodeChanges(f.site, e.Nodes)))
	case *events.PartitionDefined:
		if old := f.site.Partition(e.Partition.Name); old != nil {
			return fmt.Sprintf("%s updated partition %s: %s", w.who, old.Name, listChanges(differences(&old.Partition, &e.Partition)))
		}
		return fmt.Sprintf("%s created partition %s with the nodes %s", w.who, e.Partition.Name, quote(e.Partition.Nodes))
	case *events.PartitionDeleted:
		return w.who + " deleted partition " + e.Name
	case *events.Configured:
		text := fmt.Sprintf("%s loaded a configuration of %s and %s", w.who, count(len(e.Config.Nodes), "node"), count(len(e.Config.Partitions), "partition"))
		if f.site.Config.ClusterName == "" {
			return text
		}
		return text + ": " + listChanges(configChanges(f.site, &e.Config))
	}
	return ""
}

func orderVerb(order events.NodeOrder) string {
	switch order {
	case events.Drain:
		return "drained"
	case events.Undrain:
		return "undrained"
	case events.Resume:
		return "resumed"
	case events.Explain:
		return "gave a new reason for"
	default:
		return "set the state " + strings.ToUpper(string(order)) + " on"
	}
}

func (f *fact) denialSentence() string {
	switch e := f.event.(type) {
	case *events.RequestRefused:
		return fmt.Sprintf("%s was refused a request to %s", e.User, strings.ReplaceAll(e.Op, "_", " ")) + onlyIf(e.Asked != "", " "+quote(e.Asked)) +
			onlyIf(len(e.Jobs) > 0, " for job "+quote(strings.Join(e.Jobs, ","))) + onlyIf(e.Nodes != "", " for node "+quote(e.Nodes)) + ": " + e.Reason
	case *events.LoginFailed:
		return "a login from " + e.Host + onlyIf(e.Claimed != "", " that claimed to be "+quote(e.Claimed)) + " failed: " + e.Reason
	case *events.DenialsOmitted:
		switch {
		case e.User != "":
			return fmt.Sprintf("left out: %s by %s", count(e.Count, "more refused request"), e.User)
		case e.Host != "":
			return fmt.Sprintf("left out: %s from %s", count(e.Count, "more failed login"), e.Host)
		}
		return fmt.Sprintf("left out: %d more refused requests or failed logins", e.Count)
	}
	return ""
}

func (f *fact) upkeepSentence() string {
	switch e := f.event.(type) {
	case *events.PayloadsSealed:
		return fmt.Sprintf("scripts and environments stored before batch %d may expire once their jobs have gone", e.Below)
	case *events.VersionStarted:
		return fmt.Sprintf("the log goes on in version %d", e.Version)
	case *events.Restored:
		return fmt.Sprintf("the cluster was restored from a backup, and whatever came after it is lost; job ids go on from %d", e.NextJobID)
	}
	return ""
}

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func count(n int, noun string) string { return strconv.Itoa(n) + " " + noun + onlyIf(n != 1, "s") }

func size(shares []api.Share) string {
	total := placement.SizeOf(shares)
	return count(total.CPUs, "CPU") + onlyIf(len(total.Gres) > 0, ", "+gres.Format(total.Gres)) + onlyIf(total.Mem > 0, " and "+memsize.Format(total.Mem))
}

func signal(number int) string {
	if name := signals.Name(number); name != strconv.Itoa(number) {
		return "SIG" + name
	}
	return "signal " + strconv.Itoa(number)
}

// quote sets a user's text apart from the sentence around it.
func quote(text string) string {
	kept := fmt.Sprintf("%.*s", maxQuotedRunes, text)
	return strconv.Quote(kept) + onlyIf(len(kept) < len(text), "...")
}

// oneLine is printable, with a bound on the length.
func oneLine(text string) string {
	if text = printable(text); len(text) > maxLineBytes {
		return strings.ToValidUTF8(text[:maxLineBytes], "") + "..."
	}
	return text
}

// printable escapes whatever could start a line or steer a terminal.
func printable(text string) string {
	var line strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
