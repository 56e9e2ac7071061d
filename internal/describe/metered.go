package describe

import (
	"math"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Metered words what a step or a job used of GPUs and networks. What was not measured comes out empty.
type Metered struct {
	*api.Metered
	// GPUs is how many it held, or 0 for a part of one.
	GPUs  int64
	Sizes memsize.Style
}

func (m Metered) bytes(n *int64) string {
	if n == nil {
		return ""
	}
	return m.Sizes.Format(float64(*n), memsize.Bytes)
}

func (m Metered) orNothing() *api.Metered {
	if m.Metered == nil {
		return &api.Metered{}
	}
	return m.Metered
}

// Utilisation is the percentage for an average GPU.
func (m Metered) Utilisation() string { return m.percent(1) }

func (m Metered) percent(gpus int64) string {
	share, known := m.GPUUtilisation()
	if !known {
		return ""
	}
	return strconv.Itoa(int(math.Round(100 * share * float64(gpus))))
}

// GPUMemory is the peak on one node.
func (m Metered) GPUMemory() string { return m.bytes(m.orNothing().GPUMemBytes) }

// Joules is the GPUs' energy, as a plain number.
func (m Metered) Joules() string {
	if energy := m.orNothing().GPUMillijoules; energy != nil {
		return strconv.FormatInt((*energy+500)/1000, 10)
	}
	return ""
}

// Energy is Joules with K or M for thousands and millions, as Slurm has it.
func (m Metered) Energy() string {
	energy := m.orNothing().GPUMillijoules
	switch {
	case energy == nil || *energy < 1e6:
		return m.Joules()
	case *energy < 1e9:
		return strconv.FormatFloat(float64(*energy)/1e6, 'f', 2, 64) + "K"
	}
	return strconv.FormatFloat(float64(*energy)/1e9, 'f', 2, 64) + "M"
}

func received(t *api.Traffic) *int64 {
	if t == nil {
		return nil
	}
	return &t.InBytes
}

func sent(t *api.Traffic) *int64 {
	if t == nil {
		return nil
	}
	return &t.OutBytes
}

// NetIn is the bytes received through sockets.
func (m Metered) NetIn() string { return m.bytes(received(m.orNothing().Network)) }

// NetOut is the bytes sent through sockets.
func (m Metered) NetOut() string { return m.bytes(sent(m.orNothing().Network)) }

// FabricIn is the bytes received over RDMA ports.
func (m Metered) FabricIn() string { return m.bytes(received(m.orNothing().Fabric)) }

// FabricOut is the bytes sent over RDMA ports.
func (m Metered) FabricOut() string { return m.bytes(sent(m.orNothing().Fabric)) }

// UsageIn lists the items for TRESUsageInTot. As in Slurm, gres/gpuutil adds up the GPUs' percentages.
func (m Metered) UsageIn() []string {
	return items("energy", m.Joules(), "gres/gpumem", m.GPUMemory(), "gres/gpuutil", m.percent(max(m.GPUs, 1)), "ic/ip", m.NetIn(), "ic/ofed", m.FabricIn())
}

// UsageOut lists the items for TRESUsageOutTot.
func (m Metered) UsageOut() []string { return items("ic/ip", m.NetOut(), "ic/ofed", m.FabricOut()) }

func items(namesAndValues ...string) (list []string) {
	for i := 0; i < len(namesAndValues); i += 2 {
		if value := namesAndValues[i+1]; value != "" {
			list = append(list, namesAndValues[i]+"="+value)
		}
	}
	return list
}
