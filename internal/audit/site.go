package audit

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// readSite is readJob for the events of a site's scripts, power saving and dynamic nodes.
func (f *fact) readSite() {
	switch e := f.event.(type) {
	case *events.ScriptEnded:
		f.readRun(e.ID.RunID, strings.Fields(e.Node)...)
	case *events.StagingBegan:
		f.jobID = e.Job
	case *events.StagingHurried:
		f.jobID, f.user = e.Job, e.By.User
	case *events.NodesPowered:
		f.nodes = e.Nodes
	case *events.PowerProgramEnded:
		f.nodes = e.Nodes
	case *events.NodesCapped:
		f.nodes = e.Nodes
	case *events.NodesCreated:
		f.user = e.By.User
		for i := range e.Nodes {
			f.nodes = append(f.nodes, e.Nodes[i].Name)
		}
	case *events.NodesDeleted:
		f.user, f.nodes = e.By.User, e.Nodes
	}
}

func (f *fact) siteSentence(w words) string {
	switch e := f.event.(type) {
	case *events.ScriptEnded:
		subject := fmt.Sprintf("%s for %s", e.ID.Script, w.what) + onlyIf(e.Node != "", " on "+e.Node)
		if e.Lost {
			return subject + " was given up with its node"
		}
		return scriptOutcome(subject, e.Failure)
	case *events.StagingBegan:
		return w.what + " was given its burst buffer"
	case *events.StagingHurried:
		return fmt.Sprintf("%s gave up staging out %s", w.who, w.what)
	case *events.NodesPowered:
		return w.where + onlyIf(e.TimedOut, " did not come up in time, and") + " is " + strings.ReplaceAll(string(e.Power), "_", " ")
	case *events.PowerProgramEnded:
		return scriptOutcome(fmt.Sprintf("%s for %s", e.Program, w.where), e.Failure)
	case *events.NodesCapped:
		return "a spending cap " + onlyIf(!e.Capped, "no longer ") + "keeps " + w.where + " from being powered up"
	case *events.NodesCreated:
		if f.user == "" {
			return w.where + " joined the cluster"
		}
		return w.who + " created " + w.where
	case *events.NodesDeleted:
		return w.who + " deleted " + w.where
	}
	return ""
}

func scriptOutcome(subject string, failure *nodeapi.ScriptFailure) string {
	if failure == nil {
		return subject + " succeeded"
	}
	return subject + " failed: " + quote(failure.Error())
}
