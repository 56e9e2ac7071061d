package restd

import (
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
)

var foldedHosts = slurmdata.Text("hostlist")

func hostMembers() []member { return []member{{"hostnames", "hostnames", slurmdata.ReadList}} }

func (c *call) hosts(members []member) ([]string, error) {
	list, err := c.only(members)
	if err != nil {
		return nil, err
	}
	c.AwaitRoom()
	names, err := hostlist.Expand(list)
	if err != nil {
		return nil, unparsable("%s: %v", members[0].name, err)
	}
	return names, nil
}

func (c *call) expandHosts() (values, error) {
	names, err := c.hosts(single("hostlist")())
	return values{slurmdata.Hostnames.Is(names)}, err
}

func (c *call) foldHosts() (values, error) {
	names, err := c.hosts(hostMembers())
	return values{foldedHosts.Is(hostlist.Fold(names))}, err
}
