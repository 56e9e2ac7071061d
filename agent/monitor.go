package agent

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/agent/gpu"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/agent/meter"
	"github.com/sluice-hpc/sluice/agent/ports"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

const (
	// faultCheckSeconds is the time between readings of a node that publishes no samples.
	faultCheckSeconds = 10
	surveyPatience    = 2 * time.Second
)

// monitor watches a node's hardware and jobs. It works beside the main loop, which only ever waits
// for its arithmetic: no driver, keeper or bus can hold up a job through it.
type monitor struct {
	*hardware
	node   string
	keeper *keeper.Caller
	conn   *nats.Conn
	// paced is told of the first orders, and of those that change the interval.
	paced chan struct{}

	meterMutex sync.Mutex
	meter      *meter.Meter
	// idle is what the node service is to hear, and idleNews says that it is to hear it now.
	idle     []nodeapi.Idleness
	idleNews bool
}

func (m *monitor) follow(orders *nodeapi.Orders) {
	last := m.orders.Swap(orders)
	if last == orders {
		return
	}
	m.withMeter(func() { m.meter.Follow(orders) })
	if last == nil || last.Monitoring.Interval != orders.Monitoring.Interval {
		select {
		case m.paced <- struct{}{}:
		default:
		}
	}
}

func (m *monitor) withMeter(use func()) {
	m.meterMutex.Lock()
	defer m.meterMutex.Unlock()
	use()
}

func (m *monitor) totals(id nodeapi.RunID) (totals *api.Metered) {
	m.withMeter(func() { totals = m.meter.Totals(id) })
	return totals
}

// finish adds to each outcome what was metered of its run.
func (m *monitor) finish(outcomes []keeper.Outcome) {
	m.withMeter(func() {
		for _, outcome := range outcomes {
			m.meter.Finish(outcome.ID.RunID(), outcome.End.Usage)
		}
	})
}

// complete adds news of the hardware to a request, and reports whether that should go at once.
func (m *monitor) complete(request *nodeapi.SyncRequest) (urgent bool) {
	request.Devices = m.unlogged()
	m.withMeter(func() { request.Idle, urgent, m.idleNews = m.idle, m.idleNews, false })
	return urgent || len(request.Devices) > 0
}

// run lasts until ctx ends. The first readings are taken as soon as there are orders.
func (m *monitor) run(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-m.paced:
	}
	go m.listen(ctx)
	for last := (time.Time{}); ; {
		interval := time.Duration(cmp.Or(m.orders.Load().Monitoring.Interval, faultCheckSeconds)) * time.Second
		select {
		case <-ctx.Done():
			return
		case <-m.paced:
		case <-time.After(time.Until(last.Add(interval))):
			last = time.Now()
			m.round(ctx, m.orders.Load())
		}
	}
}

// listen passes alarms on, however long a round takes.
func (m *monitor) listen(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case alarm := <-m.gpus.Alarms:
			m.alarm(alarm)
		}
	}
}

func (m *monitor) round(ctx context.Context, orders *nodeapi.Orders) {
	m.checkFiles(orders)
	m.stopUnusedMPS()
	readings := m.read(ctx, orders)
	var (
		batch  *telemetry.Batch
		faults []gpu.Alarm
	)
	m.withMeter(func() {
		batch, faults = m.meter.Take(readings)
		m.noteIdle(&orders.Monitoring)
	})
	for _, fault := range faults {
		m.alarm(fault)
	}
	if batch != nil && orders.Monitoring.Interval > 0 && len(batch.GPUs)+len(batch.Jobs)+len(batch.Ports) > 0 && m.conn.IsConnected() {
		data, _ := batch.MarshalMsg(nil)                    // Only interface fields can fail, and there are none.
		_ = m.conn.Publish(telemetry.Subject(m.node), data) // A lost sample is not worth a retry.
	}
}

func (m *monitor) read(ctx context.Context, orders *nodeapi.Orders) *meter.Readings {
	readings := &meter.Readings{Time: time.Now(), GPUs: map[string]gpu.Reading{}, Ports: ports.Read("/"), Surveyed: true}
	if len(orders.Allocations) > 0 {
		ctx, cancel := context.WithTimeout(ctx, surveyPatience)
		defer cancel()
		var err error
		readings.Tasks, err = m.keeper.Survey(ctx)
		readings.Surveyed = err == nil
	}
	for _, found := range m.gpus.Found {
		if indexOf(orders.Gres, found.UUID) != api.NoDevice {
			readings.GPUs[found.UUID] = m.gpus.Read(found.UUID)
		}
	}
	return readings
}

// noteIdle needs meterMutex. Jobs are named once they have reached the first of the policy's limits.
func (m *monitor) noteIdle(policy *api.Monitoring) {
	var idle []nodeapi.Idleness
	if first := cmp.Or(policy.IdleWarn, policy.IdleCancel); first > 0 {
		idle = m.meter.Idle(first)
	}
	if !slices.Equal(idle, m.idle) {
		m.idle, m.idleNews = idle, true
		m.wake()
	}
}
