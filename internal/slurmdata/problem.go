package slurmdata

import (
	"cmp"
	"errors"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Problem is an entry of an answer's errors.
type Problem struct {
	// Number is Slurm's, and Text its words for that. Description names the cause more closely.
	Number                    int
	Text, Description, Source string
}

func (p *Problem) Error() string { return cmp.Or(p.Description, p.Text) }

// Slurm's numbers for errors that have no api.Code of their own.
const (
	Unspecified     = -1
	NoAnswer        = 1001
	BadToken        = 1007
	NoScript        = 2009
	NoEnvironment   = 2127
	InvalidQuery    = 9000
	FailedParsing   = 9001
	NothingFound    = 9003
	invalidArgument = 22
)

var errorNumbers = sync.OnceValue(func() map[api.Code]int {
	return map[api.Code]int{
		api.CodeBadRequest: invalidArgument, api.CodeInvalidOption: invalidArgument, api.CodeInvalidScript: invalidArgument,
		api.CodeInvalidConfig: invalidArgument, api.CodeTooLarge: 7, api.CodeInUse: 16, api.CodeUnavailable: NoAnswer,
		api.CodeInvalidPartition: 2000, api.CodeAccessDenied: 2002, api.CodeStepTooLarge: 2005, api.CodeTooManyJobs: 2007,
		api.CodeInvalidUser: 2010, api.CodeNodeConfig: 2014, api.CodePartitionLimit: 2015, api.CodeNodesBusy: 2016,
		api.CodeInvalidJobID: 2017, api.CodeInvalidNode: 2018, api.CodeJobFinished: 2021, api.CodeJobPending: 2024,
		api.CodeInvalidNodeState: 2028, api.CodeInvalidFeature: 2029, api.CodeUnsupported: 2036, api.CodeDisabled: 2037,
		api.CodeInvalidDependency: 2038, api.CodeInvalidAccount: 2045, api.CodeInvalidLicense: 2048, api.CodeAccountingPolicy: 2050,
		api.CodeInvalidTimeLimit: 2051, api.CodeInvalidReservation: 2053, api.CodeInvalidWCKey: 2057, api.CodeInvalidQOS: 2066,
		api.CodeJobNotPending: 2073, api.CodeInvalidArray: 2080, api.CodeInternal: 2090, api.CodeInvalidBuffer: 2093, api.CodeNoAccounting: 7000,
	}
})

// ProblemOf presents any error.
func ProblemOf(err error) Problem {
	var (
		problem *Problem
		refusal *api.Error
	)
	switch {
	case errors.As(err, &problem):
		return *problem
	case errors.As(err, &refusal):
		return Problem{Number: cmp.Or(errorNumbers()[refusal.Code], Unspecified), Text: refusal.Message, Description: err.Error(), Source: string(refusal.Code)}
	case errors.Is(err, client.ErrUnreachable):
		return Problem{Number: NoAnswer, Text: err.Error()}
	}
	return Problem{Number: Unspecified, Text: err.Error()}
}
