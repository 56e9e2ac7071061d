package restd

import (
	"time"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (c *call) timedPing() ([]slurmdata.Ping, error) {
	began := time.Now()
	reply, err := c.Ping(c.ctx)
	if err != nil {
		return nil, err
	}
	return []slurmdata.Ping{{Host: reply.Host, Took: time.Since(began)}}, nil
}

func (c *call) ping() (values, error) {
	pings, err := c.timedPing()
	return values{slurmdata.Pings.Is(pings)}, err
}

func (c *call) statistics(part *slurmdata.Part[api.DiagReply]) (values, error) {
	reply, err := c.Diag(c.ctx)
	if err != nil {
		return nil, err
	}
	return values{part.Is(*reply)}, nil
}

func (c *call) diag() (values, error)         { return c.statistics(slurmdata.Statistics) }
func (c *call) diagDatabase() (values, error) { return c.statistics(slurmdata.DatabaseStatistics) }
func (c *call) reconfigure() (values, error)  { return nil, c.Reconfigure(c.ctx) }

func (c *call) licenses() (values, error) {
	cluster, err := c.Cluster(c.ctx, api.ClusterRequest{Reservations: true})
	if err != nil {
		return nil, err
	}
	return values{slurmdata.Licenses.Is(describe.LicenseUses(cluster))}, nil
}

func (c *call) listShares() (values, error) {
	c.shares.AllUsers, c.shares.TRES = len(c.shares.Users) == 0, true
	reply, err := c.Shares(c.ctx, c.shares)
	if err != nil {
		return nil, err
	}
	return values{slurmdata.Shares.Is(*reply)}, nil
}

func (c *call) listPartitions() (values, error) {
	cluster, err := c.Cluster(c.ctx, api.ClusterRequest{Nodes: true})
	if err != nil {
		return nil, err
	}
	partitions := slurmdata.PartitionsOf(cluster, func(p *api.Partition) bool { return c.named(p.Name) })
	if len(partitions) == 0 && c.name != "" {
		return nil, missing(api.ErrInvalidPartition, "Unable to find partition %.100s", c.name)
	}
	return values{slurmdata.Partitions.Is(partitions)}, nil
}
