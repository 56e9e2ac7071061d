package keeper

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/proctree"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// stat measures a task's processes. One that has left its rank's session counts for the first rank that runs.
func (k *keeper) stat(call *Call) (reply *stepio.StatReply, err error) {
	var (
		sessions  []int
		processes []proctree.Process
	)
	k.do(func() {
		switch t := k.tasks[call.ID]; {
		case t == nil:
			err = ErrNoSuchTask
		case call.Caller != t.spec.User && call.Caller != superuser:
			err = api.ErrAccessDenied
		default:
			if reply, sessions = t.listRanks(); reply == nil {
				err = api.Errorf(api.CodeUnavailable, "the step has not been launched yet")
			} else if t.phase != phaseOver {
				processes = k.processes(t.tree)
			}
			if reply != nil && t.cell != nil {
				reply.Metered = t.cell.Metered()
			}
		}
	})
	first := max(slices.IndexFunc(sessions, func(pid int) bool { return pid != 0 }), 0)
	for _, p := range processes {
		owner := first
		if session, err := unix.Getsid(p.PID); err == nil && slices.Contains(sessions, session) {
			owner = slices.Index(sessions, session)
		}
		p.Measure(&reply.Tasks[owner])
	}
	return reply, err
}

// listRanks returns a reply with no figures, and each rank's session.
func (t *task) listRanks() (reply *stepio.StatReply, sessions []int) {
	if t.step == nil {
		return &stepio.StatReply{Tasks: make([]stepio.TaskStat, 1)}, nil
	}
	select {
	case <-t.step.launched:
	default:
		return nil, nil
	}
	reply = new(stepio.StatReply)
	for _, r := range t.step.ranks {
		reply.Tasks, sessions = append(reply.Tasks, stepio.TaskStat{Rank: r.Rank}), append(sessions, int(r.pid.Load()))
		reply.Terminal = reply.Terminal || r.hasTerminal
	}
	return reply, sessions
}
