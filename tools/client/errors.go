package client

import (
	"errors"

	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var (
	// ErrUnreachable means that the cluster did not answer in time. A change may have been made all
	// the same. Test for it with [errors.Is]; [errors.Unwrap] gives the last failure.
	ErrUnreachable = errors.New("Unable to contact slurm controller (connect failure)")
	// ErrTimeout is the kind of ErrUnreachable in which the cluster is there but stays silent.
	ErrTimeout = errors.New("Socket timed out on send/recv operation")
	// ErrNoCluster means that neither the options, the environment nor a file names a cluster.
	ErrNoCluster = locate.ErrNoCluster
	// ErrClosed means that the client has been closed.
	ErrClosed = errors.New("the Sluice client is closed")
)

// unreachableError keeps to Slurm's exact words, because workflow tools match them.
type unreachableError struct {
	kind  error // ErrUnreachable or ErrTimeout
	cause error
}

func (e *unreachableError) Error() string        { return e.kind.Error() }
func (e *unreachableError) Unwrap() error        { return e.cause }
func (e *unreachableError) Is(target error) bool { return target == ErrUnreachable || target == e.kind }

// IsOutage reports whether a call failed only because the cluster is away for now.
func IsOutage(err error) bool {
	return errors.Is(err, ErrUnreachable) || api.HasCode(err, api.CodeUnavailable)
}
