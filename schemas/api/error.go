package api

import (
	"errors"
	"fmt"
)

// Code names a kind of refusal for programs.
type Code string

// The codes. More may be added, so treat an unknown one as a plain failure.
const (
	CodeBadRequest         Code = "bad_request"
	CodeTooLarge           Code = "too_large"
	CodeUnsupported        Code = "unsupported"
	CodeAccessDenied       Code = "access_denied"
	CodeUnavailable        Code = "unavailable" // nothing was decided; try again
	CodeNoAccounting       Code = "no_accounting"
	CodeInternal           Code = "internal"
	CodeInvalidUser        Code = "invalid_user"
	CodeInvalidOption      Code = "invalid_option"
	CodeInvalidScript      Code = "invalid_script"
	CodeInvalidPartition   Code = "invalid_partition"
	CodeInvalidNode        Code = "invalid_node"
	CodeInvalidNodeState   Code = "invalid_node_state"
	CodeInvalidFeature     Code = "invalid_feature"
	CodeInvalidLicense     Code = "invalid_license"
	CodeInvalidArray       Code = "invalid_array"
	CodeInvalidDependency  Code = "invalid_dependency"
	CodeInvalidTimeLimit   Code = "invalid_time_limit"
	CodeInvalidReservation Code = "invalid_reservation"
	CodeInvalidAccount     Code = "invalid_account"
	CodeInvalidQOS         Code = "invalid_qos"
	CodeInvalidWCKey       Code = "invalid_wckey"
	CodeInvalidBuffer      Code = "invalid_burst_buffer"
	CodeSiteRule           Code = "site_rule"         // job_submit.lua
	CodeAccountingPolicy   Code = "accounting_policy" // a limit of an association or a QOS
	CodeInUse              Code = "in_use"
	CodeInvalidConfig      Code = "invalid_config"
	CodeNodeConfig         Code = "node_configuration_unavailable"
	CodePartitionLimit     Code = "partition_limit"
	CodeTooManyJobs        Code = "too_many_jobs"
	CodeInvalidJobID       Code = "invalid_job_id"
	CodeJobFinished        Code = "job_finished"
	CodeJobPending         Code = "job_pending"
	CodeJobNotPending      Code = "job_not_pending"
	CodeNodesBusy          Code = "nodes_busy" // other steps hold what this one needs
	CodeStepTooLarge       Code = "step_too_large"
	CodeDisabled           Code = "disabled"
)

// Error is a refusal.
type Error struct {
	Code Code `json:"code"`
	// Message is Slurm's wording, where Slurm has one.
	Message string `json:"message"`
	// Detail names the cause more closely. sbatch prints it on a line before the message.
	Detail string `json:"detail,omitempty"`
}

func (e *Error) Error() string {
	if e.Detail == "" {
		return e.Message
	}
	return e.Message + " (" + e.Detail + ")"
}

// Errorf makes a refusal.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithDetail returns a copy of e that names its cause.
func (e *Error) WithDetail(format string, args ...any) *Error {
	return &Error{Code: e.Code, Message: e.Message, Detail: fmt.Sprintf(format, args...)}
}

// HasCode reports whether err is a refusal with the given code.
func HasCode(err error, code Code) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Code == code
}

// Refusals that several services give.
var (
	ErrAccessDenied     = &Error{Code: CodeAccessDenied, Message: "Access/permission denied"}
	ErrInvalidJobID     = &Error{Code: CodeInvalidJobID, Message: "Invalid job id specified"}
	ErrInvalidNode      = &Error{Code: CodeInvalidNode, Message: "Invalid node name specified"}
	ErrInvalidPartition = &Error{Code: CodeInvalidPartition, Message: "Invalid partition name specified"}
	ErrJobFinished      = &Error{Code: CodeJobFinished, Message: "Job/step already completing or completed"}
	ErrJobPending       = &Error{Code: CodeJobPending, Message: "Job is pending execution"}
	ErrJobNotPending    = &Error{Code: CodeJobNotPending, Message: "Job is no longer pending execution"}
	ErrDisabled         = &Error{Code: CodeDisabled, Message: "Requested operation is presently disabled"}
)

// Refusal is the whole reply to any request that fails as a whole. Its "error" is the first key.
type Refusal struct {
	Error *Error `json:"error"`
}

// Empty is a request or a reply with nothing to say.
type Empty struct{}
