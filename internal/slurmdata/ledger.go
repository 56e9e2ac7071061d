package slurmdata

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/sysuser"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Ledger is accounting's records, as far as the caller may see them. It is for one goroutine.
type Ledger struct {
	*api.AccountsReply
	Book *policy.Book
	// names remembers users by their uid.
	names map[uint32]string
}

// NewLedger indexes a reply.
func NewLedger(reply *api.AccountsReply) *Ledger {
	return &Ledger{AccountsReply: reply, Book: policy.BookOf(&reply.Records), names: map[uint32]string{}}
}

// userWith names whoever has a uid, if there is one.
func (l *Ledger) userWith(uid *uint32, job *api.Job) string {
	if uid == nil || *uid == job.Owner.UID {
		return pick(uid == nil, "", job.Owner.User)
	}
	if l.names[*uid] == "" {
		number := strconv.FormatUint(uint64(*uid), 10)
		name, _, _ := sysuser.Lookup(number)
		l.names[*uid] = cmp.Or(name, number)
	}
	return l.names[*uid]
}

// Resource is an amount of one TRES.
type Resource struct {
	name  string
	id    int
	count int64
}

func (l *Ledger) resource(name string, count int64) Resource {
	return Resource{name, tres.ID(strings.ToLower(name), l.TRES), count}
}

func (l *Ledger) counted(t describe.TRES) []Resource {
	all := []Resource{l.resource("cpu", int64(t.CPUs))}
	if t.Mem > 0 {
		all = append(all, l.resource("mem", t.Mem))
	}
	all = append(all, l.resource("node", int64(t.Nodes)), l.resource("billing", *cmp.Or(t.Billing, new(int64(t.CPUs)))))
	for _, item := range describe.GresTRES(t.Gres) {
		name, number, _ := strings.Cut(item, "=")
		count, _ := strconv.ParseInt(number, 10, 64) // It has just been printed.
		all = append(all, l.resource(name, count))
	}
	for _, license := range t.Licenses {
		all = append(all, l.resource(tres.LicensePrefix+license.Name, int64(license.Count)))
	}
	return all
}

func resources() kind[[]Resource] {
	k := list(object(
		of("type", text(), func(r Resource) string { kind, _, _ := strings.Cut(r.name, "/"); return kind }),
		of("name", label(), func(r Resource) string { _, name, _ := strings.Cut(r.name, "/"); return name }),
		of("id", count(), func(r Resource) int { return r.id }),
		of("count", integer(), func(r Resource) int64 { return r.count }),
	))
	k.read = ReadTRES
	return k
}

// TRES lists what the cluster counts. In a whole configuration the new versions name it in lower case.
var (
	TRES       = &Part[[]Resource]{name: "TRES", kind: sync.OnceValue(resources)}
	ConfigTRES = &Part[[]Resource]{name: "tres", oldName: "TRES", kind: sync.OnceValue(resources)}
)

// Resources lists those that keep accepts.
func (l *Ledger) Resources(keep func(name string) bool) (all []Resource) {
	for _, name := range l.TRES {
		if keep(name) {
			all = append(all, l.resource(name, 0))
		}
	}
	return all
}

// Cluster is this cluster, or another of which only the name is known.
type Cluster struct {
	name, host, nodes string
	root              Association
	tres              []Resource
}

// AskClusters lists those whose names keep accepts.
func (l *Ledger) AskClusters(ctx context.Context, conn *client.Client, keep func(name string) bool) ([]Cluster, error) {
	own, err := conn.Cluster(ctx, api.ClusterRequest{Nodes: true})
	if err != nil {
		return nil, err
	}
	ping, err := conn.Ping(ctx)
	if err != nil {
		return nil, err
	}
	total := describe.Total(own, "")
	total.Licenses = own.Config.Licenses
	var names []string
	for i := range own.Nodes {
		names = append(names, own.Nodes[i].Config.Name)
	}
	all := []Cluster{{
		name: l.Cluster, host: ping.Host, nodes: hostlist.FoldSorted(names),
		root: Association{l.Book.Association(api.AssociationKey{Account: api.RootAccount}), l},
		tres: slices.DeleteFunc(l.counted(total), func(r Resource) bool { return r.id == 0 }),
	}}
	for _, name := range l.Records.Clusters {
		all = append(all, Cluster{name: name, root: Association{&api.Association{}, l}})
	}
	return slices.DeleteFunc(all, func(c Cluster) bool { return !keep(c.name) }), nil
}

// Clusters lists clusters.
var Clusters = newRecords("clusters", "", func() *shape[Cluster] {
	return newShape(
		of("name", text(), func(c Cluster) string { return c.name }).sets(KeyName),
		of("nodes", label(), func(c Cluster) string { return c.nodes }),
		of("controller.host", text(), func(c Cluster) string { return c.host }),
		of("associations.root", associationKey(), func(c Cluster) Association { return c.root }),
		of("tres", resources(), func(c Cluster) []Resource { return c.tres }),
		of("select_plugin", label(), func(c Cluster) string { return pick(c.host == "", "", "cons_tres") }),
		blank[Cluster]("controller.port rpc_version", integer()),
		blank[Cluster]("flags", words()),
	)
})
