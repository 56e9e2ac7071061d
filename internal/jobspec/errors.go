package jobspec

import "github.com/sluice-hpc/sluice/schemas/api"

// Refusals in Slurm's words. sbatch prints a Detail on a line of its own, so those that scripts
// commonly meet get one only where Slurm prints one too.
var (
	// ErrDependency is also the answer to a dependency on a job that cannot be waited for.
	ErrDependency = &api.Error{Code: api.CodeInvalidDependency, Message: "Job dependency problem"}
	// ErrArray refuses an array that is malformed, too large, or not allowed.
	ErrArray = &api.Error{Code: api.CodeInvalidArray, Message: "Invalid job array specification"}
	// ErrNodeConfig refuses a job that no nodes can hold.
	ErrNodeConfig = &api.Error{Code: api.CodeNodeConfig, Message: "Requested node configuration is not available"}
	// ErrFinished refuses a change to a job that has ended.
	ErrFinished = &api.Error{Code: api.CodeJobFinished, Message: "Job has already finished"}
	// ErrNoChanges refuses an update that sets nothing.
	ErrNoChanges = &api.Error{Code: api.CodeBadRequest, Message: "No changes specified"}
	// ErrMemoryConflict refuses a job that asks for memory in two ways.
	ErrMemoryConflict = &api.Error{Code: api.CodeInvalidOption, Message: "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive."}

	errLicense       = &api.Error{Code: api.CodeInvalidLicense, Message: "Invalid license specification"}
	errFeature       = &api.Error{Code: api.CodeInvalidFeature, Message: "Invalid feature specification"}
	errNice          = &api.Error{Code: api.CodeInvalidOption, Message: "Invalid --nice value"}
	errTooLong       = &api.Error{Code: api.CodeTooLarge, Message: "Pathname of a file, directory or other parameter too long"}
	errNotSupported  = &api.Error{Code: api.CodeUnsupported, Message: "Requested operation not supported on this system"}
	errTimeLimit     = &api.Error{Code: api.CodeInvalidTimeLimit, Message: "Requested time limit is invalid (missing or exceeds some limit)"}
	errTimeMin       = &api.Error{Code: api.CodeInvalidTimeLimit, Message: "Invalid time-min specification (exceeds job's time or other limits)"}
	errTime          = &api.Error{Code: api.CodeInvalidOption, Message: "Invalid time specified"}
	errNodeCount     = &api.Error{Code: api.CodePartitionLimit, Message: "Node count specification invalid"}
	errTooManyCPUs   = &api.Error{Code: api.CodePartitionLimit, Message: "More processors requested than permitted"}
	errMemoryLimit   = &api.Error{Code: api.CodePartitionLimit, Message: "Memory required by task is not available"}
	errNoPartition   = &api.Error{Code: api.CodeInvalidPartition, Message: "No partition specified or system default partition"}
	errPartitionShut = &api.Error{Code: api.CodeInvalidPartition, Message: "Required partition not available (inactive or drain)"}
	errGroup         = &api.Error{Code: api.CodeAccessDenied, Message: "User's group not permitted to use this partition"}
	errRootJob       = &api.Error{Code: api.CodeInvalidUser, Message: "Invalid user id"}
	errNotRunning    = &api.Error{Code: api.CodeJobPending, Message: "Job is not running"}

	errWCKey             = &api.Error{Code: api.CodeInvalidWCKey, Message: "Invalid wckey specification"}
	errReservationAccess = &api.Error{Code: api.CodeAccessDenied, Message: "Access denied to requested reservation"}
	errReservationOver   = &api.Error{Code: api.CodeInvalidReservation, Message: "Requested reservation not usable now"}
)

// Invalid refuses the value of the sbatch option with the given long name.
func Invalid(option string) *api.Error {
	return api.Errorf(api.CodeInvalidOption, "Invalid --%s specification", option)
}
