package reserve

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestWhatAReservationHolds(t *testing.T) {
	cluster := &Cluster{
		Site: placement.NewSite(&api.Config{
			Select: api.SelectConfig{Unit: "cpu"}, Licenses: []api.License{{Name: "Ansys", Count: 2}},
			Nodes:      []api.NodeConfig{{Name: "n1", CPUs: 8, Sockets: 1, CoresPerSocket: 8}, {Name: "n2", CPUs: 8, Sockets: 1, CoresPerSocket: 8}},
			Partitions: []api.Partition{{Name: "all", Nodes: "n[1-2]", Default: true}},
		}),
		Book: policy.NewBook(), Now: time.Unix(monday, 0),
		InService: func(int) bool { return true },
		Busy:      func(int, int64) placement.Held { return placement.Held{} },
	}
	// A semicolon comes before an update.
	for settings, want := range map[string]string{
		"Nodes=n2 CoreCnt=2; CoreCnt=3":                "n2:3",
		"Nodes=n2 CoreCnt=2; TRES=cpu=3":               "n2:3",
		"Nodes=n2 CoreCnt=2; Comment=x":                "n2:2",
		"Nodes=n2 CoreCnt=2; Nodes=n1":                 "n1:8",
		"Nodes=n2 CoreCnt=2; Nodes+=n1 CoreCnt=1,2":    "n1:1 n2:2",
		"Nodes=n2 CoreCnt=2; Nodes+=n1":                "refused",
		"Nodes=n[1-2] CoreCnt=1,2; Nodes-=n2":          "refused",
		"Nodes=n2; Nodes+=n1":                          "n1:8 n2:8",
		"Nodes=n2; NodeCnt=2":                          "n1:8 n2:8",
		"CoreCnt=2; CoreCnt=9":                         "n1:8 n2:1",
		"TRES=License/Ansys=2":                         "Ansys:2",
		"Nodes=ALL PartitionName=all Flags=PART_NODES": "n1:8 n2:8",
	} {
		var r api.Reservation
		var got []string
		for request := range strings.SplitSeq("StartTime=now Duration=5 Users=ann "+settings, ";") {
			set := map[string]api.Value{}
			for pair := range strings.FieldsSeq(request) {
				key, value, _ := strings.Cut(pair, "=")
				set[key] = api.Value(value)
			}
			var refusal *api.Error
			if r, refusal = Define(r, set, cluster); refusal != nil {
				r, got = api.Reservation{}, append(got, "refused")
			}
		}
		for _, share := range New(cluster.Site, r).Holdings {
			got = append(got, fmt.Sprint(share.Node, ":", share.CPUs))
		}
		for _, license := range r.Licenses {
			got = append(got, fmt.Sprint(license.Name, ":", license.Count))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", settings, got, want)
		}
	}
}
