package submission

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/sitelua"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxScreening bounds the requests that the site's scripts are looking at, or that wait for them.
const maxScreening = 256

// screening is what the site's scripts made of one job.
type screening struct {
	sitelua.Verdict
	buffer *api.Buffer
}

// enqueue passes a request on to the loop, by way of the site's scripts if there are any for it.
func (s *service) enqueue(ctx context.Context, next received, size int) error {
	var config *api.Config
	var account string
	s.Fold.Read(func(state *cluster.State, _ time.Time) {
		if config = state.Config(); state.Book().User(next.account.User) != nil {
			account = state.Book().User(next.account.User).DefaultAccount
		}
	})
	staging := &config.Scripts.Staging
	if config.Scripts.JobSubmit == "" && (staging.Script == "" ||
		!slices.ContainsFunc(next.body.Jobs, func(job api.JobRequest) bool { return strings.Contains(job.Script, "#"+staging.Directive) })) {
		return s.inbox.Put(next.account.User, size, next)
	}
	select {
	case s.screens <- struct{}{}:
	default:
		return api.Errorf(api.CodeUnavailable, "%d requests are waiting for the site's scripts; try again", maxScreening)
	}
	go func() {
		defer func() { <-s.screens }()
		err := s.screen(ctx, config, &next, account)
		if err == nil {
			err = s.inbox.Put(next.account.User, size, next)
		}
		if err != nil {
			next.request.Refuse(err)
		}
	}()
	return nil
}

func (s *service) screen(ctx context.Context, config *api.Config, next *received, defaultAccount string) error {
	jobs, owner := next.body.Jobs, next.account.Owner
	screened := make([]screening, len(jobs))
	if config.Scripts.JobSubmit != "" {
		if err := s.filter.Use(ctx, config, func(session *sitelua.Session) (err error) {
			for i := 0; i < len(jobs) && err == nil; i++ {
				screened[i].Verdict, err = session.Submit(&jobs[i], &owner, defaultAccount)
			}
			return err
		}); err != nil {
			return err
		}
	}
	stager := sitelua.Stager{Command: s.LuaCommand, Config: config.Scripts.Staging}
	for i := 0; i < len(jobs) && stager.Config.Script != ""; i++ {
		buffer, err := sitelua.WantedBuffer(jobs[i].Script, stager.Config.Directive)
		switch {
		case buffer == nil || screened[i].Refusal != nil:
		case jobs[i].Array != "" || next.body.Heterogeneous && len(jobs) > 1:
			err = errors.New("data is not staged for arrays or heterogeneous jobs")
		default:
			job := &api.Job{Owner: owner, Partition: jobs[i].Partition, Spec: api.JobSpec{Name: jobs[i].Name, Account: jobs[i].Account, WorkDir: jobs[i].Chdir}}
			stager.Env = os.Environ()
			err = stager.Examine(ctx, job, jobs[i].Script, buffer)
		}
		if screened[i].buffer = buffer; err != nil {
			screened[i].Refusal = api.Errorf(api.CodeInvalidBuffer, "Burst Buffer request invalid").WithDetail("burst_buffer/lua: %v", err)
		}
	}
	next.screened = screened
	return nil
}

// heed adds what the site's scripts decided to the checks.
func (s *Submission) heed(screened []screening) {
	for i, verdict := range screened {
		job := &s.jobs[i]
		if job.notices, job.valid.Spec.Buffer = verdict.Notices, verdict.buffer; verdict.Refusal != nil {
			job.refusal, job.script, job.env = verdict.Refusal, payloads.Payload{}, payloads.Payload{}
		}
	}
}
