package api

// Metered is what a step used of GPUs and networks. Whatever was not measured is missing, and never 0.
type Metered struct {
	// GPUBusyMillis is the time for which its GPUs worked for it, added up over them.
	GPUBusyMillis *int64 `json:"gpu_busy_millis,omitempty"`
	// GPUWatchedMillis is the time of which that is known, added up likewise. It is shorter than
	// the time for which they were held where samples are missing.
	GPUWatchedMillis int64 `json:"gpu_watched_millis,omitempty"`
	// GPUMemBytes is the peak on one node, over all of its GPUs there.
	GPUMemBytes *int64 `json:"gpu_mem_bytes,omitempty"`
	// GPUMillijoules is the GPUs' energy.
	GPUMillijoules *int64 `json:"gpu_millijoules,omitempty"`
	// Network is what passed through its sockets, within a node too.
	Network *Traffic `json:"network,omitempty"`
	// Fabric is what passed the RDMA ports of nodes while its job was alone on them.
	Fabric *Traffic `json:"fabric,omitempty"`
}

// Traffic is what was received and sent.
type Traffic struct {
	InBytes    int64 `json:"in_bytes,omitempty"`
	OutBytes   int64 `json:"out_bytes,omitempty"`
	InPackets  int64 `json:"in_packets,omitempty"`
	OutPackets int64 `json:"out_packets,omitempty"`
}

// Plus adds other, or with a sign of -1 takes it away. Either may be nil, and the sum is if both are.
func (t *Traffic) Plus(other *Traffic, sign int64) *Traffic {
	if other == nil {
		return t
	}
	var sum Traffic
	if t != nil {
		sum = *t
	}
	sum.InBytes, sum.OutBytes = sum.InBytes+sign*other.InBytes, sum.OutBytes+sign*other.OutBytes
	sum.InPackets, sum.OutPackets = sum.InPackets+sign*other.InPackets, sum.OutPackets+sign*other.OutPackets
	return &sum
}

// Plus adds what another node or step used. Either may be nil. Of peaks, the higher stands.
func (m *Metered) Plus(other *Metered) *Metered {
	switch {
	case m == nil:
		return other
	case other == nil:
		return m
	}
	add := func(a, b int64) int64 { return a + b }
	return &Metered{
		GPUBusyMillis: merge(m.GPUBusyMillis, other.GPUBusyMillis, add), GPUWatchedMillis: m.GPUWatchedMillis + other.GPUWatchedMillis,
		GPUMemBytes:    merge(m.GPUMemBytes, other.GPUMemBytes, func(a, b int64) int64 { return max(a, b) }),
		GPUMillijoules: merge(m.GPUMillijoules, other.GPUMillijoules, add),
		Network:        m.Network.Plus(other.Network, +1), Fabric: m.Fabric.Plus(other.Fabric, +1),
	}
}

func merge(a, b *int64, combine func(a, b int64) int64) *int64 {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return new(combine(*a, *b))
}

// GPUUtilisation is how busy an average one of the GPUs was, from 0 to 1, if that is known.
func (m *Metered) GPUUtilisation() (share float64, known bool) {
	if m == nil || m.GPUBusyMillis == nil || m.GPUWatchedMillis == 0 {
		return 0, false
	}
	return min(float64(*m.GPUBusyMillis)/float64(m.GPUWatchedMillis), 1), true
}
