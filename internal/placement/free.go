package placement

import (
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Free is what a node has left. A node that is out of service has the zero value.
type Free struct {
	CPUs int
	Mem  int64
	// GPUs counts those that no job holds whole. It is a quick bound, and Taken has the truth.
	GPUs int
	// Taken is the generic resources that are not free.
	Taken gres.Use
}

// Held is what some jobs hold of a node.
type Held struct {
	CPUs int
	Mem  int64
	GPUs int
	Gres gres.Use
}

// Held is what a share takes of a node.
func (s *Site) Held(node int, share *api.Share) Held {
	held := Held{CPUs: share.CPUs, Mem: share.Mem}
	if len(share.Gres) > 0 || len(share.Sockets) > 0 {
		inventory := s.Inventory(node)
		held.Gres = inventory.UseOf(share)
		held.GPUs = int(gres.Count(inventory.Held(held.Gres), api.GPU))
	}
	return held
}

// Plus adds other, or with a sign of -1 takes it away.
func (h Held) Plus(other Held, sign int) Held {
	return Held{
		CPUs: h.CPUs + sign*other.CPUs, Mem: h.Mem + int64(sign)*other.Mem,
		GPUs: h.GPUs + sign*other.GPUs, Gres: h.Gres.Plus(other.Gres, sign),
	}
}

// Equal reports whether both hold the same.
func (h Held) Equal(other Held) bool {
	return h.CPUs == other.CPUs && h.Mem == other.Mem && h.GPUs == other.GPUs && h.Gres.Equal(other.Gres)
}

// Less is what stays free once more is held.
func (f Free) Less(held Held) Free {
	return Free{CPUs: f.CPUs - held.CPUs, Mem: f.Mem - held.Mem, GPUs: f.GPUs - held.GPUs, Taken: f.Taken.Plus(held.Gres, +1)}
}

// Min is what is free in both.
func (f Free) Min(other Free) Free {
	return Free{CPUs: min(f.CPUs, other.CPUs), Mem: min(f.Mem, other.Mem), GPUs: min(f.GPUs, other.GPUs), Taken: f.Taken.Max(other.Taken)}
}

// Equal reports whether both have the same free.
func (f Free) Equal(other Free) bool {
	return f.CPUs == other.CPUs && f.Mem == other.Mem && f.GPUs == other.GPUs && f.Taken.Equal(other.Taken)
}
