package tracesim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/simulateopts"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Pool is a cluster of one node with so many CPUs, which counts nothing else.
func Pool(cpus int) (*api.Config, error) {
	config, err := slurmconf.Parse("SelectTypeParameters=CR_CPU\nNodeName=pool CPUs=1\nPartitionName=main Nodes=pool Default=YES\n")
	if err == nil {
		config.Nodes[0].CPUs = cpus
	}
	return config, err
}

// WithPolicy returns a configuration with one of simulateopts's policies in place of its own.
func WithPolicy(config api.Config, policy string) *api.Config {
	s := &config.Scheduler
	switch policy {
	case simulateopts.Default:
		s.Backfill, s.BackfillReservations, s.BackfillPredict = true, 0, false
	case simulateopts.FIFO:
		s.Backfill = false
	case simulateopts.Easy, simulateopts.Predict:
		// As the studies define them: to the second, and over the whole queue and all time.
		s.Backfill, s.BackfillReservations, s.BackfillPredict = true, 1, policy == simulateopts.Predict
		s.BackfillResolution, s.BackfillWindow, s.BackfillMaxJobTest = 1, 0, math.MaxInt32
	}
	return &config
}

// withUsers completes the records, so that each of the trace's users has an association and may use their QOS.
func withUsers(records *api.Records, jobs []Job) *api.Records {
	book, more := policy.NewBook().With(records, &api.Records{}), new(api.Records)
	id, seen := book.LastAssociationID, map[api.AssociationKey]bool{}
	associate := func(key api.AssociationKey, parent string, qos []string) {
		id++
		seen[key], more.Associations = true, append(more.Associations, api.Association{Key: key, ID: id, Parent: parent, Shares: 1, QOS: qos})
	}
	var anyQOS []string
	for _, qos := range book.Records().QOS {
		anyQOS = append(anyQOS, qos.Name)
	}
	for i := range jobs {
		job := &jobs[i]
		key := api.AssociationKey{Account: cmp.Or(job.Account, api.RootAccount), User: job.User}
		if account := (api.AssociationKey{Account: key.Account}); book.Association(account) == nil && !seen[account] {
			associate(account, api.RootAccount, nil)
		}
		if book.AssociationFor(key.User, key.Account, job.Partition) == nil && !seen[key] {
			associate(key, "", anyQOS)
		}
	}
	return new(book.With(more, &api.Records{}).Records())
}

// specOf asks for what the job had, as far as the cluster counts it. It returns nil for a job that the cluster refuses.
func (s *simulation) specOf(job *Job) *api.JobSpec {
	rules := s.state.Rules()
	request := api.JobRequest{Script: "#!/bin/sh\n", Account: cmp.Or(job.Account, api.RootAccount), Ntasks: job.CPUs, Time: api.Value(strconv.Itoa(job.Limit))}
	if rules.Site.Partition(job.Partition) != nil {
		request.Partition = job.Partition
	}
	if rules.Book.QOS(job.QOS) != nil {
		request.QOS = job.QOS
	}
	if !s.Pooled {
		if job.Nodes > 0 {
			request.Nodes = api.Value(strconv.Itoa(job.Nodes))
		}
		if job.Mem > 0 {
			request.MemPerCPU = api.Value(fmt.Sprint(max(job.Mem/int64(job.CPUs), 1)))
		}
		if job.GPUs > 0 {
			request.GPUs = api.Value(strconv.Itoa(job.GPUs))
		}
	}
	valid, refusal := jobspec.Validate(&request, jobspec.Who{Owner: api.Owner{User: job.User, UID: s.uid(job.User)}}, rules, time.Unix(s.now, 0))
	if refusal != nil || job.CPUs > s.cpus || s.state.Admit(job.User, &valid.Spec, 1, policy.Tentative{}) != nil {
		return nil
	}
	valid.Spec.Licenses = slices.DeleteFunc(slices.Clone(job.Licenses), func(l api.License) bool {
		return !slices.ContainsFunc(s.Config.Licenses, func(known api.License) bool { return known.Name == l.Name })
	})
	return &valid.Spec
}

func (s *simulation) uid(user string) uint32 {
	if s.uids[user] == 0 {
		s.uids[user] = uint32(len(s.uids) + 1)
	}
	return s.uids[user]
}
