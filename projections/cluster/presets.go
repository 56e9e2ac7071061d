package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Presets lists everyone's, by owner and name. The list is replaced, never changed, so it may be kept and shared.
func (s *State) Presets() []api.Preset { return s.presets }

// replacePreset puts one preset, or none, in the place of a name.
func (s *State) replacePreset(owner, name string, with ...api.Preset) {
	from, found := slices.BinarySearchFunc(s.presets, name, func(p api.Preset, name string) int {
		return cmp.Or(strings.Compare(p.Owner, owner), strings.Compare(p.Name, name))
	})
	to := from
	if found {
		to++
	}
	s.presets = slices.Concat(s.presets[:from], with, s.presets[to:])
}
