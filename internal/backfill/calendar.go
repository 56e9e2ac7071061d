package backfill

import (
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A calendar is what running jobs and the slots so far leave free.
type calendar struct {
	site       *placement.Site
	now        int64
	resolution int64
	nodes      []timeline
	pools      map[string]*timeline // of licences
	// rations has, by node, what is left of MaxCPUsPerNode in the partitions that set it.
	rations map[string][]timeline
	// releases is the times at which something comes free, sorted. No job starts at any other.
	releases []int64
}

func newCalendar(in Input) *calendar {
	cfg := in.Site.Config
	c := &calendar{
		site:       in.Site,
		now:        in.Now,
		resolution: int64(max(cfg.Scheduler.BackfillResolution, 1)),
		nodes:      make([]timeline, len(cfg.Nodes)),
		pools:      map[string]*timeline{},
		rations:    map[string][]timeline{},
	}
	for node := range c.nodes {
		c.nodes[node] = timeline{{in.Now, in.Offered[node]}}
	}
	for _, license := range cfg.Licenses {
		c.pools[license.Name] = &timeline{{in.Now, placement.Free{CPUs: license.Count}}}
	}
	for _, part := range in.Site.Partitions {
		if part.MaxCPUsPerNode > 0 {
			ration := make([]timeline, len(cfg.Nodes))
			for node := range ration {
				ration[node] = timeline{{in.Now, placement.Free{CPUs: part.MaxCPUsPerNode}}}
			}
			c.rations[part.Name] = ration
		}
	}
	for _, job := range in.Running {
		switch {
		case job.End == 0:
			job.End = never
		case job.End <= in.Now: // overdue, so about to go, but not gone
			job.End = c.roundUp(in.Now + 1)
		}
		c.take(job, in.Now)
		c.releases = append(c.releases, job.End)
	}
	for _, period := range in.Reserved {
		c.take(period.Running, max(period.Start, in.Now))
		c.releases = append(c.releases, period.End)
	}
	slices.Sort(c.releases)
	c.releases = slices.Compact(c.releases)
	return c
}

func (c *calendar) roundUp(at int64) int64 {
	return after(at, (c.resolution-at%c.resolution)%c.resolution)
}

// book keeps a slot's resources for it. Its end is rounded up to the resolution, so that slots share
// their steps and timelines stay short. That may overdraw a timeline, which only makes it look full.
func (c *calendar) book(slot Slot, length int64, licenses []api.License) {
	end := c.roundUp(after(slot.Start, length))
	c.take(Running{End: end, Shares: slot.Shares, Licenses: licenses, Partition: slot.Partition}, slot.Start)
	if i, known := slices.BinarySearch(c.releases, end); !known {
		c.releases = slices.Insert(c.releases, i, end)
	}
}

func (c *calendar) take(job Running, start int64) {
	c.eachUse(job, func(t *timeline, amount placement.Held, _ *gres.Inventory) { t.take(amount, start, job.End) })
}

// eachUse visits the timelines that a job draws on. A running job may hold a node or a licence that
// the configuration no longer has.
func (c *calendar) eachUse(job Running, visit func(*timeline, placement.Held, *gres.Inventory)) {
	ration := c.rations[job.Partition]
	for i := range job.Shares {
		share := &job.Shares[i]
		node, known := c.site.NodeIndex(share.Node)
		if !known {
			continue
		}
		if ration != nil {
			visit(&ration[node], placement.Held{CPUs: share.CPUs}, nil)
		}
		amount := c.site.Held(node, share)
		if !c.site.Config.Select.Memory {
			amount.Mem = 0
		}
		visit(&c.nodes[node], amount, c.site.Inventory(node))
	}
	for _, license := range job.Licenses {
		if pool := c.pools[license.Name]; pool != nil {
			visit(pool, placement.Held{CPUs: license.Count}, nil)
		}
	}
}

// releasesIn returns the releases after one time, up to and including another.
func (c *calendar) releasesIn(since, until int64) []int64 {
	first, _ := slices.BinarySearch(c.releases, since+1)
	last, _ := slices.BinarySearch(c.releases, until+1)
	return c.releases[first:last]
}
