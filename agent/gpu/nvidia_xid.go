//go:build cgo

package gpu

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const (
	// eventWaitMillis is how long the watcher may take to notice that it is no longer wanted.
	eventWaitMillis = 2000
	// maxXIDs bounds those kept between two readings, since a faulty program can cause thousands.
	maxXIDs = 64
)

// fatalXID says what an XID means if the GPU is at fault, and is "" for those that a program can
// cause, or that the GPU has dealt with itself.
func fatalXID(xid uint32) string {
	switch xid {
	case 48:
		return "a double-bit ECC error"
	case 62:
		return "its micro-controller has halted"
	case 64:
		return "a bad row of memory could not be retired"
	case 74, 149:
		return "an NVLink error"
	case 79:
		return "it has fallen off the bus"
	case 95, 140:
		return "an ECC error that could not be contained"
	case 119, 120:
		return "its system processor has failed"
	case 143:
		return "it could not be initialised"
	}
	return ""
}

// watch listens for XIDs until it is stopped.
func (d *driver) watch(cards []*nvidiaCard, alarms chan<- Alarm) (stop func()) {
	set, err := within(d.guard.patience, func() (nvml.EventSet, error) { return d.subscribe(cards) })
	if err != nil {
		d.guard.disable("all", "XID errors", err)
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		defer set.Free() //nolint:errcheck // Nothing more is wanted of it.
		for pause := time.Duration(0); ; {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
			event, result := set.Wait(eventWaitMillis)
			i := slices.IndexFunc(cards, func(c *nvidiaCard) bool { return c.device == event.Device })
			if pause = 0; result == nvml.SUCCESS && i >= 0 {
				cards[i].note(uint32(event.EventData), alarms)
			} else if result != nvml.SUCCESS && result != nvml.ERROR_TIMEOUT {
				pause = time.Second // With one GPU lost, the call fails at once, and the others still matter.
			}
		}
	}()
	return func() { close(stopped) }
}

func (d *driver) subscribe(cards []*nvidiaCard) (nvml.EventSet, error) {
	if !d.has("nvmlEventSetCreate", "nvmlDeviceRegisterEvents") {
		return nil, errors.New("the driver has no events")
	}
	set, result := d.EventSetCreate()
	if result != nvml.SUCCESS {
		return nil, failure(result)
	}
	for _, c := range cards {
		if err := failure(c.device.RegisterEvents(nvml.EventTypeXidCriticalError, set)); err != nil {
			d.guard.disable(c.uuid, "XID errors", err)
		}
	}
	return set, nil
}

func (c *nvidiaCard) note(xid uint32, alarms chan<- Alarm) {
	c.mutex.Lock()
	if len(c.xids) < maxXIDs {
		c.xids = append(c.xids, xid)
	}
	c.mutex.Unlock()
	if meaning := fatalXID(xid); meaning != "" {
		select {
		case alarms <- Alarm{c.uuid, fmt.Sprintf("XID %d, %s", xid, meaning)}:
		default: // So many are waiting that nobody is listening.
		}
	}
}
