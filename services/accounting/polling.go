package accounting

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// maxPolledJobs bounds how long a poll holds up the fold.
	maxPolledJobs = 256
	// maxPolledBytes still fits in a message when JSON spells every byte as six.
	maxPolledBytes = api.MaxMessageBytes / 8
)

// answerPoll answers the question that workflow tools ask in a loop: what has become of these
// jobs? ClickHouse would need an insert and a query each time, to give back what the fold has just
// given it. Any other request is left to ClickHouse, as is one that the fold cannot answer in full:
// it forgets finished jobs and earlier attempts, and an array may have lost some tasks that way.
func answerPoll(state *cluster.State, req *api.HistoryRequest) (records []api.Record, ok bool) {
	poll := api.HistoryRequest{Filter: api.JobFilter{IDs: req.Filter.IDs}, Steps: req.Steps, Fields: req.Fields}
	if len(req.Filter.IDs) == 0 || len(req.Filter.IDs) > maxPolledJobs || !reflect.DeepEqual(req, &poll) {
		return nil, false
	}
	ids := make([]uint64, len(req.Filter.IDs))
	for i, id := range req.Filter.IDs {
		var err error
		if ids[i], err = strconv.ParseUint(string(id), 10, 64); err != nil {
			return nil, false
		}
	}
	slices.Sort(ids)
	size := 0
	for _, id := range slices.Compact(ids) {
		job := state.Job(id)
		if job == nil || job.Array != nil || job.Het != nil {
			return nil, false
		}
		record := asKept(state, state.Record(job))
		if !req.Steps {
			record = record.WithoutSteps()
		} else if record.StepsApart > 0 {
			return nil, false
		}
		records, size = append(records, record), size+record.Msgsize()
	}
	return records, size <= maxPolledBytes
}
