package audit

import (
	"fmt"

	"github.com/sluice-hpc/sluice/events"
)

func (f *fact) hardwareSentence(w words) string {
	switch e := f.event.(type) {
	case *events.NodeFaulted:
		return fmt.Sprintf("node %s is drained: %s", e.Node, quote(e.Cause))
	case *events.GPUFailed:
		return fmt.Sprintf("GPU %d of node %s failed, and is out of service%s: %s", e.Device, e.Node, onlyIf(e.Drain, " with its node"), quote(e.Cause))
	case *events.GPURepartitioned:
		if e.Profile == "" {
			return fmt.Sprintf("GPU %d of node %s was made whole", e.Device, e.Node)
		}
		return fmt.Sprintf("GPU %d of node %s was cut into MIG instances of %s", e.Device, e.Node, quote(e.Profile))
	case *events.GPUsIdle:
		if e.Final {
			return fmt.Sprintf("%s left its GPUs idle for %d s, and is to be cancelled", w.what, e.Seconds)
		}
		return fmt.Sprintf("%s left its GPUs idle for %d s, and was warned", w.what, e.Seconds)
	}
	return ""
}
