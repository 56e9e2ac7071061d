package sitelua

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// Patience is how long job_submit.lua may take over one request. A client asks again after little more.
	Patience = 4 * time.Second
	// interpreters is how many requests it works on at once.
	interpreters = 8
	// What it says to a user about one job is cut off at these.
	maxNotices, maxNoticeBytes = 16, 1024
)

// Filter runs job_submit.lua. It reads the file again whenever that has changed.
type Filter struct {
	log  *slog.Logger
	idle chan *Session
}

// NewFilter returns one that has loaded nothing yet.
func NewFilter(log *slog.Logger) *Filter {
	f := &Filter{log: log, idle: make(chan *Session, interpreters)}
	for range interpreters {
		f.idle <- nil
	}
	return f
}

// Session is an interpreter with the script in it.
type Session struct {
	state      *lua.LState
	file       os.FileInfo
	config     *api.Config
	methods    *lua.LTable
	partitions *lua.LTable
	notices    []string
}

// Use lends work a session. If that outlasts Patience it is left behind, so work must not touch what the caller then uses.
func (f *Filter) Use(ctx context.Context, config *api.Config, work func(*Session) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	done := make(chan error, 1)
	select {
	case s := <-f.idle:
		go func() {
			s, err := f.prepare(ctx, s, config)
			if err == nil {
				err = work(s)
			}
			if s != nil && ctx.Err() != nil {
				s = nil // It was interrupted anywhere.
			}
			f.idle <- s
			done <- err
		}()
	case <-ctx.Done():
	}
	err := errors.New("it did not answer within " + Patience.String())
	select {
	case <-ctx.Done():
	case failed := <-done:
		if _, refused := errors.AsType[*api.Error](failed); failed == nil || refused {
			return failed
		} else if ctx.Err() == nil {
			err = failed
		}
	}
	f.log.Error("job_submit.lua failed", "error", err)
	return api.Errorf(api.CodeSiteRule, "Unspecified error").WithDetail("job_submit.lua: %.400s", err.Error())
}

func (f *Filter) prepare(ctx context.Context, s *Session, config *api.Config) (*Session, error) {
	file, err := os.Stat(config.Scripts.JobSubmit)
	if err != nil {
		return s, err
	}
	if s == nil || !os.SameFile(file, s.file) || !file.ModTime().Equal(s.file.ModTime()) || file.Size() != s.file.Size() {
		s = &Session{state: lua.NewState(), file: file}
		s.state.SetContext(ctx)
		if err := load(s.state, config.Scripts.JobSubmit, func(level, text string) { s.hear(f.log, level, text) }); err != nil {
			return nil, err
		}
		s.methods = formMethods(s.state)
	}
	if s.state.SetContext(ctx); s.config != config {
		s.config, s.partitions = config, partitionTable(s.state, config)
	}
	return s, nil
}

func (s *Session) hear(log *slog.Logger, level, text string) {
	switch level {
	case "log_user", "user_msg":
		if len(s.notices) < maxNotices {
			s.notices = append(s.notices, strings.ToValidUTF8(text[:min(len(text), maxNoticeBytes)], ""))
		}
	case "log_error":
		log.Error("job_submit.lua says", "text", text)
	case "log_info":
		log.Info("job_submit.lua says", "text", text)
	default:
		log.Debug("job_submit.lua says", "text", text)
	}
}

// Verdict is what a script made of a job.
type Verdict struct {
	Refusal *api.Error
	Notices []string
}

// Submit lets slurm_job_submit change a job.
func (s *Session) Submit(job *api.JobRequest, owner *api.Owner, defaultAccount string) (Verdict, error) {
	respell(job)
	return s.judge("slurm_job_submit", &lua.LUserData{Value: submission{job, owner, defaultAccount}, Metatable: s.methods}, s.partitions, lua.LNumber(owner.UID))
}

// Modify lets slurm_job_modify change what a user asks of a job.
func (s *Session) Modify(set map[string]api.Value, job *api.Job, uid uint32) (Verdict, error) {
	change := update{set, job.Spec.TimeLimit}
	if key := change.repeated(); key != "" {
		return Verdict{Refusal: api.Errorf(api.CodeInvalidOption, "%.40s is given twice, and job_submit.lua can judge only one", key)}, nil
	}
	return s.judge("slurm_job_modify", &lua.LUserData{Value: change, Metatable: s.methods}, table(s.state, describe(job)), s.partitions, lua.LNumber(uid))
}

func (s *Session) judge(function string, args ...lua.LValue) (Verdict, error) {
	s.notices = nil
	status, _, err := call(s.state, function, args...)
	if status != success {
		return Verdict{Refusal: refusalFor(status).WithDetail("%s", strings.Join(s.notices, "\n"))}, err
	}
	return Verdict{Notices: s.notices}, err
}
