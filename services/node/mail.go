package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/sitescript"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	mailWorkers = 8
	// maxWaitingMail bounds the queue. More is dropped, with a warning.
	maxWaitingMail = 10_000
	// mailPatience is in seconds.
	mailPatience = 60
)

type letter struct {
	run nodeapi.RunID
	sitescript.Program
}

// occasion is Slurm's word for a change that the job's user wants to hear of, or "".
func occasion(job *cluster.Job, state api.JobState) string {
	wants := func(kinds ...string) bool {
		return slices.ContainsFunc(strings.Split(job.Spec.MailType, ","), func(kind string) bool { return slices.Contains(kinds, kind) })
	}
	failed := state != api.Completed && state != api.Cancelled
	if array := job.Array; array != nil && !wants("ARRAY_TASKS") {
		first, last := job.Task == array.Shape.Min && job.Restarts == 0, array.Pending+array.Active == 0
		if failed = array.AnyFailed(); state.Finished() != last || !last && !first {
			return ""
		}
	}
	switch {
	case state == api.Running && job.Run != nil && job.Run.SuspendTime == 0 && wants("BEGIN"):
		return "Began"
	case state == api.Requeued && wants("REQUEUE"):
		return "Requeued"
	case state == api.Timeout && wants("TIME_LIMIT"):
		return "Reached time limit"
	case state.Finished() && failed && wants("END", "FAIL"):
		return "Failed"
	case state.Finished() && wants("END"):
		return "Ended"
	}
	return ""
}

// lettersFor writes the mail about one frame.
func lettersFor(state *cluster.State, changes *cluster.Changes) (letters []letter) {
	site := &state.Config().Scripts
	if site.MailProg == "" {
		return nil
	}
	told := map[*cluster.Array]bool{}
	for _, t := range changes.Transitions {
		if t.Job.Spec.MailType == "" {
			continue
		}
		word := occasion(t.Job, t.State)
		if t.State.Finished() && t.Job.Array != nil && !strings.Contains(t.Job.Spec.MailType, "ARRAY_TASKS") {
			if told[t.Job.Array] {
				continue
			}
			told[t.Job.Array] = true
		}
		view := state.View(t.Job)
		address := cmp.Or(view.Spec.MailUser, view.Owner.User)
		if word == "" || !jobspec.PlainAddress(address) {
			continue
		}
		if site.MailDomain != "" && !strings.Contains(address, "@") {
			address += "@" + site.MailDomain
		}
		env := append(jobenv.ForSiteScript(&view, state.Config().ClusterName, nodeapi.Mail, ""), "SLURM_JOB_MAIL_TYPE="+word, "SLURM_JOB_STATE="+string(t.State))
		letters = append(letters, letter{t.Job.RunID(), sitescript.Program{Path: site.MailProg, Args: []string{"-s", subject(&view, word), address}, Env: env, Timeout: mailPatience}})
	}
	return letters
}

func subject(job *api.Job, word string) string {
	id := fmt.Sprint(job.JobID)
	if part := job.Array; part != nil && part.Task != nil && strings.Contains(job.Spec.MailType, "ARRAY_TASKS") {
		id = fmt.Sprintf("%d_%d (%d)", part.JobID, *part.Task, job.JobID)
	} else if part != nil {
		id = fmt.Sprintf("%d_* (%d)", part.JobID, part.JobID)
	}
	text := fmt.Sprintf("Slurm Job_id=%s Name=%s %s", id, strings.Join(strings.FieldsFunc(job.Spec.Name, unicode.IsControl), " "), word)
	switch {
	case word == "Began":
		return text + ", Queued time " + timespec.Clock(job.StartTime-job.SubmitTime)
	case job.State.Finished():
		return fmt.Sprintf("%s, Run time %s, %s, ExitCode %d", text, timespec.Clock(job.EndTime-cmp.Or(job.StartTime, job.EndTime)), job.State, job.Exit.Code)
	}
	return text
}

// mailer sends each letter at most once. Only its failures are logged.
type mailer struct {
	Options
	letters  chan letter
	failures chan *events.ScriptEnded
}

func startMailer(ctx context.Context, options Options) *mailer {
	m := &mailer{options, make(chan letter, maxWaitingMail), make(chan *events.ScriptEnded, mailWorkers)}
	for range mailWorkers {
		go m.send(ctx)
	}
	return m
}

func (m *mailer) post(letters []letter) {
	for _, l := range letters {
		select {
		case m.letters <- l:
		default:
			m.Logger.Warn("too much mail is waiting for MailProg, so this is dropped", "job", l.run.Job)
		}
	}
}

func (m *mailer) send(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case l := <-m.letters:
			l.Env = m.environment(l.Env...)
			if failure := sitescript.Run(ctx, l.Program); failure != nil {
				select {
				case m.failures <- &events.ScriptEnded{ID: nodeapi.ScriptID{RunID: l.run, Script: nodeapi.Mail}, Failure: failure}:
				case <-ctx.Done():
				}
			}
		}
	}
}
