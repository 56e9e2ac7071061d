// Package batch turns a job into the process that runs its script: identity, files and environment.
package batch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/iopattern"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Node is what a node adds to every job.
type Node struct {
	Name string
	// Host is the machine's short host name.
	Host string
	// Env is added to every job's environment.
	Env []string
	// BinDir holds the cluster's commands. It goes first on a PATH that the job did not bring.
	BinDir string
	// GPUFiles are the device files of the machine's GPUs, some of which may not be the node's.
	GPUFiles []string
}

// Inputs are the parts of a job that had to be looked up.
type Inputs struct {
	User    identity.User
	Payload *nodeapi.PayloadReply
	// Login is the user's login environment, if the job asked for it and it could be had.
	Login []string
	// Notices are problems to tell the user about.
	Notices []string
}

// Spec says how to start a job's script.
func (n *Node) Spec(launch *nodeapi.Launch, in *Inputs) *keeper.Spec {
	job := &launch.Job
	env := n.userEnv(in, job.Spec.GetUserEnv)
	paths := iopattern.OnHost(job, n.Host)
	spec := Identity(job.Owner, in.User)
	spec.Script, spec.Args, spec.Umask, spec.Notices = in.Payload.Script, job.Spec.Args, job.Spec.Umask, in.Notices
	spec.Dir, spec.TempDir = job.Spec.WorkDir, cmp.Or(keeper.Getenv(env, "TMPDIR"), "/tmp")
	spec.Stdin, spec.Stdout, spec.Stderr, spec.Append = paths.StdIn, paths.StdOut, paths.StdErr, job.Spec.OpenMode == "append"
	spec.Given.Container, spec.Prolog, spec.Epilog = job.Spec.Container, launch.TaskProlog, launch.TaskEpilog
	env = slices.DeleteFunc(env, func(entry string) bool { return jobenv.BelongsToAJob(nameOf(entry)) })
	env = withDefaults(env, []string{
		"SLURM_SUBMIT_DIR=" + job.Spec.WorkDir,
		"SLURM_SUBMIT_HOST=" + cmp.Or(job.Spec.SubmitHost, n.Host),
		"SLURM_PRIO_PROCESS=0",
	})
	spec.Env = slices.Concat(without(env, n.Env), n.Env, jobenv.ForScript(launch, n.Name))
	return spec
}

// userEnv returns a new slice with the job's own environment over whatever it gets from the node.
func (n *Node) userEnv(in *Inputs, wantsLogin bool) []string {
	env := slices.Clone(in.Payload.Env)
	if wantsLogin || len(env) == 0 {
		env = withDefaults(env, withDefaults(slices.Clone(in.Login), minimalEnv(in.User)))
	}
	if slices.ContainsFunc(in.Payload.Env, func(entry string) bool { return nameOf(entry) == "PATH" }) {
		return env
	}
	path := n.WithBinDir(cmp.Or(keeper.Getenv(env, "PATH"), defaultPath))
	return append(without(env, []string{"PATH="}), "PATH="+path)
}

func minimalEnv(user identity.User) []string {
	return []string{
		"HOME=" + user.Home, "USER=" + user.Name, "LOGNAME=" + user.Name,
		"SHELL=" + cmp.Or(user.Shell, "/bin/sh"), "PATH=" + defaultPath,
	}
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// without removes from env, in place, the variables that others has.
func without(env, others []string) []string {
	names := make(map[string]bool, len(others))
	for _, entry := range others {
		names[nameOf(entry)] = true
	}
	return slices.DeleteFunc(env, func(entry string) bool { return names[nameOf(entry)] })
}

// withDefaults adds to env the defaults that it lacks, and uses both slices up.
func withDefaults(env, defaults []string) []string { return append(env, without(defaults, env)...) }
