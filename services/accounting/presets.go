package accounting

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const maxPresetNameBytes = 64

type presetChange struct {
	Asked
	body api.SavePresetRequest
}

func readPresetChange(call *rpc.Call) (decider, error) {
	c := new(presetChange)
	return c, c.read(call, &c.body, &c.body.Key)
}

func (c *presetChange) Decide(state *cluster.State, round *writer.Round) {
	if round.Repeat(c.Request, &api.Empty{}) {
		return
	}
	fact, refusal := c.fact(state)
	if refusal != nil {
		c.Refuse(refusal)
		return
	}
	round.Add(fact)
	round.Remember(c.Request, &api.Empty{})
	round.Answer(c, &api.Empty{})
}

func (c *presetChange) fact(state *cluster.State) (events.Event, *api.Error) {
	preset := c.body.Preset
	preset.Owner = cmp.Or(preset.Owner, c.By.User)
	var old *api.Preset
	own, bytes := 0, preset.Msgsize()
	for _, other := range state.Presets() {
		if other.Owner == preset.Owner && other.Name == preset.Name {
			old = &other
		} else if bytes += other.Msgsize(); other.Owner == preset.Owner {
			own++
		}
	}
	switch {
	case preset.Owner != c.By.User && (!c.body.Delete || !state.Rights(c.By.User).Admin()):
		return nil, api.ErrAccessDenied
	case c.body.Delete && old == nil:
		return nil, api.Errorf(api.CodeInvalidOption, "%.64s has no workload or pool named %.64q", preset.Owner, preset.Name)
	case c.body.Delete:
		return &events.PresetDeleted{Owner: preset.Owner, Name: preset.Name, By: c.By}, nil
	case own >= api.MaxPresets || preset.Msgsize() > api.MaxPresetBytes || bytes > api.MaxAllPresetBytes:
		return nil, api.Errorf(api.CodeTooLarge, "A user may keep %d workloads and pools of %d bytes each, and all users %d bytes",
			api.MaxPresets, api.MaxPresetBytes, api.MaxAllPresetBytes)
	case old != nil && (old.Glidein == nil) != (preset.Glidein == nil):
		return nil, api.Errorf(api.CodeInUse, "A workload and a pool cannot both be named %q", preset.Name)
	}
	return &events.PresetSaved{Preset: preset}, checkPreset(&preset, state.Config())
}

func checkPreset(preset *api.Preset, config *api.Config) *api.Error {
	switch name := preset.Name; {
	case name == "" || len(name) > maxPresetNameBytes || api.EscapeName(name) != name:
		return api.Errorf(api.CodeInvalidOption, "A name has 1 to %d letters, digits, '-' and '_'", maxPresetNameBytes)
	case (preset.Workload == nil) == (preset.Glidein == nil):
		return api.Errorf(api.CodeBadRequest, `Invalid request: a preset has one of "workload" and "glidein"`)
	case preset.Workload != nil:
		return preset.Workload.Check()
	case preset.Glidein.Demand != "" && !slices.Contains(config.Admins, preset.Owner):
		return api.ErrAccessDenied.WithDetail(`a demand command runs beside the services, so it is for root and SlurmUser; "sluice glidein run" runs yours where you are`)
	}
	return preset.Glidein.Check()
}
