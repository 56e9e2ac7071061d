package sitelua

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/sitescript"
	"github.com/sluice-hpc/sluice/internal/textfile"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// maxReplyBytes bounds the list of pools, and the variables that a job is given.
const maxReplyBytes = 64 << 10

// Stager runs burst_buffer.lua. Each stage has a process of its own, so that it can be killed with all that it started.
type Stager struct {
	// Command is an argv whose further arguments reach Main.
	Command []string
	Env     []string
	Config  api.StagingConfig
}

// The files in the folder of one stage.
const (
	errandFile = "errand.json"
	scriptFile = "script"
	replyFile  = "reply"
)

// errand is what Main does.
type errand struct {
	File  string
	Info  map[string]any
	Calls []invocation
}

type invocation struct {
	Function string
	Args     []string
	// Optional ones are skipped if the script lacks them. The second result of one that Replies is the stage's.
	Optional, Replies bool
}

// Stage runs one of a job's stages, and returns what it adds to the job's environment.
func (s *Stager) Stage(ctx context.Context, stage nodeapi.Script, job *api.Job, script string, hurry bool) ([]string, *nodeapi.ScriptFailure) {
	id, uid, gid := fmt.Sprint(job.JobID), fmt.Sprint(job.Owner.UID), fmt.Sprint(job.Owner.GID)
	timeout := map[nodeapi.Script]int{nodeapi.BufferDataIn: s.Config.StageInTimeout, nodeapi.BufferDataOut: s.Config.StageOutTimeout}[stage]
	if timeout == 0 {
		timeout = s.Config.OtherTimeout
	}
	reply, failure := s.run(ctx, job, script, timeout, func(scriptPath, replyPath string) []invocation {
		main := invocation{Function: string(stage), Args: []string{id, scriptPath, uid, gid}}
		switch stage {
		case nodeapi.BufferSetup:
			var buffer api.Buffer
			if job.Spec.Buffer != nil {
				buffer = *job.Spec.Buffer
			}
			main.Args = []string{id, uid, gid, buffer.Pool, fmt.Sprint(buffer.Bytes), scriptPath}
		case nodeapi.BufferTeardown:
			main.Args = []string{id, scriptPath, strconv.FormatBool(hurry), uid, gid}
		case nodeapi.BufferPreRun:
			return []invocation{{Function: "slurm_bb_paths", Args: []string{id, scriptPath, replyPath, uid, gid}, Optional: true}, main}
		case nodeapi.BufferDataIn, nodeapi.BufferDataOut:
			return []invocation{main, {Function: strings.Replace(string(stage), "data", "test_data", 1), Args: main.Args, Optional: true}}
		default:
		}
		return []invocation{main}
	})
	return slices.DeleteFunc(strings.Split(strings.ReplaceAll(reply, "\r", ""), "\n"), func(line string) bool { return strings.IndexByte(line, '=') < 1 }), failure
}

// Examine has slurm_bb_job_process check a new job, and looks up the size of its pool.
func (s *Stager) Examine(ctx context.Context, job *api.Job, script string, buffer *api.Buffer) error {
	reply, failure := s.run(ctx, job, script, s.Config.ValidateTimeout, func(scriptPath, _ string) []invocation {
		calls := []invocation{{Function: "slurm_bb_job_process", Args: []string{scriptPath, fmt.Sprint(job.Owner.UID), fmt.Sprint(job.Owner.GID)}}}
		if buffer.Pool != "" {
			calls = append(calls, invocation{Function: "slurm_bb_pools", Replies: true})
		}
		return calls
	})
	if failure != nil && failure.Output != "" {
		return errors.New(failure.Output)
	} else if failure != nil {
		return failure
	}
	return measure(buffer, reply)
}

func (s *Stager) run(ctx context.Context, job *api.Job, script string, timeout int, calls func(scriptPath, replyPath string) []invocation) (string, *nodeapi.ScriptFailure) {
	failed := func(err error) (string, *nodeapi.ScriptFailure) {
		return "", &nodeapi.ScriptFailure{Cause: err.Error()}
	}
	dir, err := os.MkdirTemp("", "sluice-staging-")
	if err != nil {
		return failed(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is in the temporary folder.
	in := func(name string) string { return filepath.Join(dir, name) }
	data, err := json.Marshal(errand{s.Config.Script, describe(job), calls(in(scriptFile), in(replyFile))})
	if err = errors.Join(err, os.WriteFile(in(errandFile), data, 0o600), os.WriteFile(in(scriptFile), []byte(script), 0o600), os.WriteFile(in(replyFile), nil, 0o600)); err != nil {
		return failed(err)
	}
	if failure := sitescript.Run(ctx, sitescript.Program{Path: s.Command[0], Args: slices.Concat(s.Command[1:], []string{dir}), Env: s.Env, Timeout: timeout}); failure != nil {
		return "", failure
	}
	file, err := os.Open(in(replyFile))
	if err != nil {
		return failed(err)
	}
	defer file.Close() //nolint:errcheck // It is only read.
	reply, err := textfile.ReadAll(file, maxReplyBytes)
	if err != nil {
		return failed(err)
	}
	return reply, nil
}
