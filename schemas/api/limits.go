package api

import "time"

// Limits on requests. Past one, the refusal is immediate and names it.
const (
	// MaxMessageBytes bounds any one message: a full-size script, its environment and some room.
	MaxMessageBytes = 8 << 20
	// MaxScriptBytes is Slurm's default max_script_size, and the most that a site can allow.
	MaxScriptBytes = 4 << 20
	// MaxEnvBytes is about what execve takes with the usual stack limit.
	MaxEnvBytes = 2 << 20
	// MaxSpecBytes bounds a job's options and arguments together, since they stay in memory.
	MaxSpecBytes = 256 << 10
	// MaxJobsPerRequest bounds the jobs that one request submits or names.
	MaxJobsPerRequest = 10_000
	// MaxKeyBytes bounds an idempotency key.
	MaxKeyBytes = 128
	// MaxArrayIndex is the highest index that any MaxArraySize can allow, as in Slurm.
	MaxArrayIndex = 4_000_000
)

// A retry with the same key gets the first answer for KeyWindow, unless MaxKeys newer keys, or
// MaxAnswerBytes of newer answers, have pushed it out.
const (
	KeyWindow      = 10 * time.Minute
	MaxKeys        = 250_000
	MaxAnswerBytes = 128 << 20
)

// PresenceGrace is how long the client of an interactive job or a step may be off the bus.
const PresenceGrace = 20 * time.Second

// Limits on steps and heterogeneous jobs.
const (
	// MaxSteps bounds the steps of one run, as Slurm's default MaxStepCount does.
	MaxSteps = 40_000
	// MaxComponents bounds the parts of a heterogeneous job.
	MaxComponents = 128
	// MaxStepWait bounds the seconds that one request waits for a step's resources.
	MaxStepWait = 3
)

// MaxReplayTime bounds the work on one question about the past.
const MaxReplayTime = 30 * time.Second

// Unlimited stands for "no limit" in a time limit or a count.
const Unlimited = -1
