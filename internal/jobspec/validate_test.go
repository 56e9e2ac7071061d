package jobspec_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const conf = `
ClusterName=test
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
MaxArraySize=1001
Licenses=matlab:2,ansys:5
NodeName=n[1-3] CPUs=8 RealMemory=16000 Features=intel
NodeName=g1 CPUs=8 RealMemory=16000 Features=amd
PartitionName=main Nodes=n[1-3] Default=YES MaxTime=240 DefaultTime=60 MaxNodes=2
PartitionName=gpu Nodes=g1 DefMemPerNode=2000 MaxMemPerNode=4000
PartitionName=down Nodes=n1 State=DOWN MaxTime=10
PartitionName=drain Nodes=n1 State=DRAIN
PartitionName=old Nodes=n1 State=INACTIVE Alternate=gpu
PartitionName=loop Nodes=n1 State=INACTIVE Alternate=loop
PartitionName=staff Nodes=n1 AllowGroups=staff
PartitionName=wheel Nodes=n1 AllowGroups=wheel
PartitionName=admins Nodes=n1 RootOnly=YES
PartitionName=noroot Nodes=n1 DisableRootJobs=YES
PartitionName=paid Nodes=n1 AllowAccounts=lab DenyQos=free
PartitionName=booked Nodes=n1 ReqResv=YES
`

var (
	now   = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	alice = jobspec.Who{Owner: api.Owner{User: "alice", UID: 1000, Group: "alice"}, Home: "/home/alice", Groups: []string{"alice", "staff"}}
	root  = jobspec.Who{Owner: api.Owner{User: "root", Group: "root"}, Home: "/root", Admin: true}
)

func newSite(t testing.TB, extra string) *placement.Site {
	t.Helper()
	config, err := slurmconf.Parse(conf + extra)
	if err != nil {
		t.Fatal(err)
	}
	return placement.NewSite(config)
}

// request reads the members of a JSON object over a request with a good script.
func request(t testing.TB, members string) *api.JobRequest {
	t.Helper()
	req := &api.JobRequest{Script: "#!/bin/sh\ntrue\n"}
	if err := json.Unmarshal([]byte("{"+members+"}"), req); err != nil {
		t.Fatal(err)
	}
	return req
}

// checkOutcome wants "error: " and part of a refusal, or else part of the result as JSON.
func checkOutcome(t *testing.T, input string, result any, refusal *api.Error, want string) {
	t.Helper()
	encoded, err := json.Marshal(result)
	if err != nil {
		t.Fatal(err)
	}
	got := string(encoded)
	if refusal != nil {
		got = refusal.Error()
	}
	part, wantRefusal := strings.CutPrefix(want, "error: ")
	if wantRefusal != (refusal != nil) || !strings.Contains(got, part) {
		t.Errorf("%.200s\n got: %.900s\nwant: %s", input, got, want)
	}
}

func checkRequests(t *testing.T, site *placement.Site, who jobspec.Who, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		valid, refusal := jobspec.Validate(request(t, c[0]), who, rules(site), now)
		checkOutcome(t, c[0], valid, refusal, c[1])
	}
}

func TestDefaults(t *testing.T) {
	got, refusal := jobspec.Validate(request(t, ""), alice, rules(newSite(t, "")), now)
	if refusal != nil {
		t.Fatal(refusal)
	}
	want := jobspec.Valid{Tasks: 1, Spec: api.JobSpec{
		Name: "sbatch", QOS: "normal", Partitions: []string{"main"}, Resources: api.Resources{MemPerCPU: 100},
		TimeLimit: 60, Requeue: true, WorkDir: "/home/alice", Umask: 0o022,
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPartitions(t *testing.T) {
	site := newSite(t, "")
	checkRequests(t, site, alice, [][2]string{
		{`"partition": "gpu,main,gpu,"`, `"partitions":["gpu","main"],"resources":{"mem_per_node":2000},"time_limit":-1`},
		{`"partition": "main,nowhere"`, "error: Invalid partition name specified (invalid partition specified: nowhere)"},
		{`"partition": ","`, "error: Invalid partition name specified"},
		{`"partition": "down"`, `"time_limit":10`},
		{`"partition": "drain"`, "error: Required partition not available"},
		{`"partition": "loop"`, "error: Required partition not available"},
		{`"partition": "drain,wheel,main"`, `"partitions":["main"]`},
		{`"partition": "old"`, `"partitions":["gpu"]`},
		{`"partition": "staff"`, `"partitions":["staff"]`},
		{`"partition": "wheel"`, "error: User's group not permitted"},
		{`"partition": "admins"`, "error: Access/permission denied"},
		{`"partition": "booked"`, "error: only jobs that name a reservation"},
		{`"partition": "main,booked"`, "error: only jobs that name a reservation"},
		{`"partition": "paid"`, `"partitions":["paid"]`},
		{`"partition": "paid", "account": "Lab"`, `"account":"lab"`},
		{`"time": 300, "nodes": 3`, `"time_limit":300`},
	})
	checkRequests(t, site, root, [][2]string{
		{`"partition": "wheel,admins"`, `"account":"root","qos":"normal","partitions":["wheel","admins"]`},
		{`"partition": "noroot"`, "error: Invalid user id"},
		{`"nice": -5, "priority": 7`, `"nice":-5,"priority":7`},
	})
}

func TestEnforcePartLimits(t *testing.T) {
	checkRequests(t, newSite(t, "EnforcePartLimits=ALL"), alice, [][2]string{
		{`"time": 241, "hold": true`, "error: Requested time limit is invalid"},
		{`"partition": "paid"`, "error: Invalid account"},
		{`"partition": "paid", "account": "lab", "qos": "free"`, "error: Invalid qos"},
		{`"time": 241, "partition": "gpu,main"`, "error: Requested time limit is invalid"},
		{`"nodes": 3`, "error: Node count specification invalid"},
		{`"nodes": 2, "partition": "down"`, "error: Node count specification invalid"},
		{`"ntasks": 25`, "error: More processors requested than permitted"},
		{`"partition": "gpu", "mem": 5000`, "error: Memory required by task is not available"},
		{`"partition": "main,wheel"`, "error: User's group not permitted"},
		{`"partition": "main,down", "time": 5`, `"time_limit":5`},
	})
	checkRequests(t, newSite(t, "EnforcePartLimits=ANY"), alice, [][2]string{
		{`"time": 241, "partition": "main,gpu"`, `"time_limit":241`},
		{`"time": 241, "partition": "main,down"`, "error: Requested time limit is invalid"},
	})
}

func TestResources(t *testing.T) {
	checkRequests(t, newSite(t, ""), alice, [][2]string{
		{`"nodes": "1-2", "ntasks": 4, "cpus_per_task": 2, "mem": "2G"`, `{"min_nodes":1,"max_nodes":2,"tasks":4,"cpus_per_task":2,"mem_per_node":2048}`},
		{`"nodes": 2, "ntasks": 1`, `"Warnings":["can't run 1 processes on 2 nodes, setting nnodes to 1"]`},
		{`"nodes": "2-1"`, "error: Maximum node count 1 is less than minimum node count 2"},
		{`"nodes": 0`, "error: Node count specification invalid"},
		{`"nodes": "9999999m"`, "error: is not a valid node count"},
		{`"ntasks": -1`, "error: must not be negative"},
		{`"ntasks": 9223372036854775807, "cpus_per_task": 2`, "error: More processors"},
		{`"cpus_per_task": 9`, "error: CPU count per node can not be satisfied"},
		{`"cpus_per_task": 9, "partition": "down"`, "error: CPU count per node can not be satisfied"},
		{`"cpus_per_task": 9, "hold": true`, `"cpus_per_task":9`},
		{`"ntasks": 5, "nodes": 2, "ntasks_per_node": 2`, "error: Requested node configuration is not available"},
		{`"mem": 0`, `"resources":{}`},
		{`"mem": 17000`, "error: Memory specification can not be satisfied"},
		{`"mem": "1.5G"`, "error: Invalid --mem specification"},
		{`"mem": 1, "mem_per_cpu": 1`, "error: mutually exclusive"},
		{`"tmp": "1G"`, "error: Temporary disk specification"},
		{`"constraint": "sparc"`, "error: Invalid feature specification"},
		{`"constraint": "amd"`, "error: Requested node configuration is not available"},
		{`"constraint": "amd", "partition": "main,gpu"`, `"constraint":"amd"`},
		{`"nodelist": "n2,n1,n2"`, `"required":"n[1-2]"`},
		{`"nodelist": "n[1-2]", "nodes": 1`, `"mem_per_cpu":100,"excluded":"g1,n3"`},
		{`"nodelist": "n9"`, "error: Invalid node name specified"},
		{`"nodelist": "n1", "exclude": "n[1-2]", "hold": true`, "error: Invalid node name specified"},
		{`"licenses": "matlab,ansys:3;matlab:1"`, `[{"name":"matlab","count":2},{"name":"ansys","count":3}]`},
		{`"licenses": "matlab:2,matlab"`, "error: Invalid license specification"},
		{`"licenses": "nosuch"`, "error: Invalid license specification"},
		{`"reservation": "r"`, "error: Requested reservation is invalid"},
	})
}

func TestTimesAndOrder(t *testing.T) {
	checkRequests(t, newSite(t, ""), alice, [][2]string{
		{`"time": "1:30", "time_min": 1`, `"time_limit":2,"time_min":1`},
		{`"time": 0`, `"time_limit":-1`},
		{`"time_min": 61`, "error: Invalid time-min specification"},
		{`"begin": "now+60", "deadline": 1900000000`, `"begin":1893585660,"deadline":1900000000`},
		{`"begin": "` + string(jobspec.Moment(time.Unix(10130, 0))) + `"`, `"begin":10130,`},
		{`"begin": 99999999999999`, "error: Invalid --begin specification"},
		{`"deadline": "2029-12-31"`, "error: Requested time limit is invalid"},
		{`"signal": "B:USR1@30"`, `{"signal":10,"seconds":30,"batch":true}`},
		{`"signal": "R:2"`, `{"signal":2,"seconds":60}`},
		{`"signal": "USR1@70000"`, "error: Invalid --signal specification"},
		{`"array": "0-1000%5"`, `"Array":{"tasks":"0-1000","throttle":5},"Tasks":1001`},
		{`"array": 1001`, "error: Invalid job array specification"},
		{`"dependency": "AFTEROK:4:5_2:4,singleton"`, `[{"kind":"afterok","job_id":4},{"kind":"afterok","job_id":5,"task":2},{"kind":"singleton"}],"requeue"`},
		{`"dependency": "after:4+10?7_*(unfulfilled)"`, `[{"kind":"after","job_id":4,"delay":10},{"kind":"afterany","job_id":7}],"any_dependency":true`},
		{`"dependency": "afterok:4,"`, "error: Job dependency problem"},
		{`"dependency": "afterok:0"`, "error: Job dependency problem"},
		{`"dependency": "afterlunch:4"`, "error: Job dependency problem"},
		{`"dependency": "expand:4"`, "error: not supported"},
		{`"nice": -1`, "error: Invalid --nice value"},
		{`"priority": "TOP"`, "--priority is for administrators"},
	})
}

func TestText(t *testing.T) {
	long := func(bytes int) string { return strings.Repeat("x", bytes) }
	checkRequests(t, newSite(t, ""), alice, [][2]string{
		{`"script": "#!` + long(api.MaxScriptBytes-2) + `"`, `"Tasks":1`},
		{`"script": "#!` + long(api.MaxScriptBytes-1) + `"`, "error: larger than the limit of 4194304 bytes"},
		{`"script": "\ufeff#!/bin/sh"`, "error: byte order mark"},
		{`"script": "#!/bin/sh\n\u0000"`, "error: NULL character"},
		{`"script": "#!/bin/sh\r\n"`, "error: DOS line breaks"},
		{`"script": "true"`, "error: does not look like a batch script"},
		{`"env": ["A=1", "=2"]`, "error: Environment entry 2"},
		{`"env": ["A=` + long(api.MaxEnvBytes) + `"]`, "error: The environment is larger"},
		{`"name": "a\u0000"`, "error: The job name contains a NUL"},
		{`"args": ["\u0000"]`, "error: NUL"},
		{`"args": ["` + long(api.MaxSpecBytes) + `"]`, "error: options and arguments are larger"},
		{`"comment": "` + long(1025) + `"`, "error: The comment is longer than 1024 bytes"},
		{`"container": "/` + long(4096) + `"`, "error: The container's path is longer than 4096 bytes"},
		{`"container": "/a\u0000"`, "error: NUL"},
		{`"chdir": "here"`, "error: not an absolute path"},
		{`"umask": "027", "open_mode": "A"`, `"open_mode":"append","umask":23`},
		{`"umask": "1000"`, "error: not an octal number"},
		{`"mail_type": "fail,end"`, `"mail_type":"END,FAIL"},"Array":null,"Tasks":1,"Warnings":["` + jobspec.MailWarning},
	})
}

// Whatever a request holds, it is refused or gives a spec whose totals do not overflow.
func TestRandomRequests(t *testing.T) {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random, site := rand.New(rand.NewPCG(seed, 0)), newSite(t, "")
	words := strings.Fields("0 1 2 8 65533 2147483647 9223372036854775807 - : , ? _ * + % @ [ ] k T B now afterok n1 matlab intel \x00")
	value := func() (text api.Value) {
		for range max(0, random.IntN(30)-26) {
			text += api.Value(words[random.IntN(len(words))])
		}
		return text
	}
	number := func() int { return []int{0, 0, 0, 0, 0, 1, 3, 65533, math.MaxInt32, math.MaxInt64}[random.IntN(10)] }
	accepted := 0
	for range 20_000 {
		req := api.JobRequest{
			Script: "#!/bin/sh", Hold: random.IntN(2) == 0, Ntasks: number(), NtasksPerNode: number(), CPUsPerTask: number(), MinCPUs: number(),
			Nodes: value(), Mem: value(), MemPerCPU: value(), Time: value(), Begin: value(), Signal: value(), Array: value(), Dependency: value(),
			Licenses: string(value()), Nodelist: string(value()), Constraint: string(value()),
		}
		valid, refusal := jobspec.Validate(&req, alice, rules(site), now)
		if refusal != nil {
			continue
		}
		accepted++
		if size := site.Default().Least(&valid.Spec.Resources); size.Nodes < 1 || size.CPUs < 1 || size.CPUs > math.MaxInt32 || size.Mem < 1 || valid.Tasks < 1 {
			t.Fatalf("%+v takes %+v", req, size)
		}
	}
	if accepted == 0 {
		t.Error("no request was accepted")
	}
}

func BenchmarkValidate(b *testing.B) {
	site := newSite(b, "")
	for name, members := range map[string]string{
		"bare":    "",
		"typical": `"name": "a", "time": "1:00:00", "mem": "2G", "ntasks": 4, "nodes": 1, "dependency": "afterok:41", "env": ["A=1", "B=2"]`,
	} {
		req := request(b, members)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, refusal := jobspec.Validate(req, alice, rules(site), now); refusal != nil {
					b.Fatal(refusal)
				}
			}
		})
	}
}

func rules(site *placement.Site) *jobspec.Rules {
	return &jobspec.Rules{Site: site, Book: policy.NewBook()}
}

func TestAHeldJobCannotCarryAnyAmountOfTextAsAGPUType(t *testing.T) {
	checkRequests(t, newSite(t, "GresTypes=gpu"), alice, [][2]string{
		{`"hold": true, "gres": "gpu:x:1"`, `"gpu:x:1"`},
		{`"hold": true, "gres": "gpu:` + strings.Repeat("x", api.MaxSpecBytes) + `:1"`, "error: options and arguments are larger"},
	})
}
