package nodeapi

// Script is one of a site's programs for a job, or a function of its burst_buffer.lua.
type Script string

// The scripts. Agents run the first two, and the node service the others.
const (
	Prolog           Script = "Prolog"
	Epilog           Script = "Epilog"
	ControllerProlog Script = "PrologSlurmctld"
	ControllerEpilog Script = "EpilogSlurmctld"
	Mail             Script = "MailProg"
	BufferSetup      Script = "slurm_bb_setup"
	BufferDataIn     Script = "slurm_bb_data_in"
	BufferPreRun     Script = "slurm_bb_pre_run"
	BufferPostRun    Script = "slurm_bb_post_run"
	BufferDataOut    Script = "slurm_bb_data_out"
	BufferTeardown   Script = "slurm_bb_job_teardown"
)

// ScriptID names a script for one attempt at a job.
type ScriptID struct {
	RunID  RunID  `json:"run_id"`
	Script Script `json:"script"`
}

// ScriptOrder has a node run a script. It is repeated until the outcome is in the log.
type ScriptOrder struct {
	ID ScriptID `json:"id"`
	// Programs are patterns for paths.
	Programs []string `json:"programs"`
	Env      []string `json:"env,omitempty"`
	// Timeout is in seconds.
	Timeout int `json:"timeout,omitempty"`
}

// ScriptReport says that a script has ended.
type ScriptReport struct {
	ID ScriptID `json:"id"`
	// Failure is missing if it succeeded.
	Failure *ScriptFailure `json:"failure,omitempty"`
}

// ScriptFailure is how a script went wrong.
type ScriptFailure struct {
	// Cause is such as "exit status 1".
	Cause string `json:"cause"`
	// Output is the last that it printed, on one line.
	Output string `json:"output,omitempty"`
}

// Error gives the output, since that usually says more than the cause.
func (f *ScriptFailure) Error() string {
	if f.Output == "" {
		return f.Cause
	}
	return f.Output + " (" + f.Cause + ")"
}
