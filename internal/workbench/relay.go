package workbench

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/glidein"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/workload"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/sbatch"
)

// relayed makes the function that passes one kind of request on.
func relayed[Request, Reply any, R interface {
	*Request
	rpc.Message
}, P interface {
	*Reply
	rpc.Message
}](e *exchange, op api.Op) (any, error) {
	request, reply := R(new(Request)), P(new(Reply))
	if err := e.read(request); err != nil {
		return nil, err
	}
	return reply, e.Call(e.ctx, op, request, reply)
}

var relays = map[api.Op]func(*exchange, api.Op) (any, error){
	api.OpSubmit: relayed[api.SubmitRequest, api.SubmitReply], api.OpCancel: relayed[api.CancelRequest, api.ChangeReply],
	api.OpControl: relayed[api.ControlRequest, api.ChangeReply], api.OpUpdateNodes: relayed[api.UpdateNodesRequest, api.Empty],
	api.OpJobs: relayed[api.JobsRequest, api.JobsReply], api.OpQueue: relayed[api.QueueRequest, api.QueueReply],
	api.OpCluster: relayed[api.ClusterRequest, api.ClusterReply], api.OpWhy: relayed[api.WhyRequest, api.WhyReply],
	api.OpAudit: relayed[api.AuditRequest, api.AuditReply], api.OpHistory: relayed[api.HistoryRequest, api.HistoryReply],
	api.OpSearch: relayed[api.SearchRequest, api.SearchReply], api.OpSamples: relayed[api.SamplesRequest, api.SamplesReply],
	api.OpUsage: relayed[api.UsageRequest, api.UsageReply], api.OpActivity: relayed[api.ActivityRequest, api.ActivityReply],
	api.OpIdleGPUs: relayed[api.IdleGPUsRequest, api.IdleGPUsReply], api.OpAccounts: relayed[api.AccountsRequest, api.AccountsReply],
	api.OpChangeAccounts: relayed[api.ChangeAccountsRequest, api.ChangeAccountsReply],
	api.OpPresets:        relayed[api.PresetsRequest, api.PresetsReply], api.OpSavePreset: relayed[api.SavePresetRequest, api.Empty],
}

func (e *exchange) relay() (any, error) {
	op := api.Op(e.r.PathValue("op"))
	if relays[op] == nil {
		return nil, front.Errorf(http.StatusNotFound, "There is no request %.40q over HTTP; there are %s", op, slices.Sorted(maps.Keys(relays)))
	}
	return relays[op](e, op)
}

// submitted is the answer to a script, or to a pool.
type submitted struct {
	JobID    uint64   `json:"job_id,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// submitScript takes a batch script as the body, and heeds its #SBATCH lines.
func (e *exchange) submitScript() (any, error) {
	script, err := e.Body(e.w, e.r, api.MaxScriptBytes)
	if err != nil {
		return nil, err
	}
	job, warnings, err := sbatch.FromScript(string(script))
	if err != nil {
		return nil, err
	}
	job.SubmitHost = e.Host
	results, err := e.SubmitComponents(e.ctx, job)
	if err != nil {
		return nil, err
	}
	return submitted{results[0].JobID, slices.Concat(warnings, results[0].Warnings, results[0].Notices)}, nil
}

func (e *exchange) generate() (any, error) {
	var preset api.Preset
	if err := e.read(&preset); err != nil {
		return nil, err
	}
	e.AwaitRoom()
	return workload.Submit(e.ctx, cmp.Or(preset.Workload, &api.Workload{}), preset.Name, e.As)
}

func (e *exchange) outcome() (any, error) {
	return workload.Report(e.ctx, e.Client, e.r.PathValue("run"))
}

func (e *exchange) startPool() (any, error) {
	var preset api.Preset
	if err := e.read(&preset); err != nil {
		return nil, err
	}
	pool := glidein.Pool{Name: preset.Name, Glidein: *cmp.Or(preset.Glidein, &api.Glidein{}), Client: e.Client}
	warnings, err := pool.Start(e.ctx)
	return submitted{Warnings: warnings}, err
}
