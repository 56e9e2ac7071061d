package restd_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

const conf = `ClusterName=test
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
AccountingStoreFlags=job_comment,job_script
DefMemPerCPU=100
KillWait=2
Licenses=solver:2
MaxNodeCount=8
NodeName=n[1-2] NodeHostname=localhost CPUs=4 RealMemory=4000 Features=small Gres=gpu:a100:2
PartitionName=main Nodes=ALL Default=YES MaxTime=1-0 DefaultTime=60
PartitionName=short Nodes=n1 MaxTime=10 DefMemPerCPU=50 OverSubscribe=EXCLUSIVE
`

func start(t *testing.T, history bool) (*clustertest.Cluster, string) {
	t.Helper()
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{ConfPath: clustertest.Conf(t, conf), ClickHouse: history})
	return c, c.Token()
}

func sbatch(c *clustertest.Cluster, args ...string) string {
	return c.Run("sbatch", append([]string{"--parsable", "-o", "/dev/null", "-D", "/"}, args...)...)
}

// visits use every route. Each has the first version with it, and a text that its answer must have.
// LIVE, PAST and NEW stand for jobs.
var visits = []struct {
	since               int
	request, body, want string
}{
	{36, "GET /slurm/V/ping", "", `"UP"`},
	{36, "GET /slurm/V/diag", "", `"jobs_submitted"`},
	{42, "GET /slurm/V/reconfigure", "", ""},
	{38, "GET /slurm/V/licenses", "", `"Used":1`},
	{36, "POST /slurm/V/job/submit", `{"script": "#!/bin/sh\ntrue", "job": {"hold": true, "environment": ["A=b"]}}`, `"job_id"`},
	{36, "POST /slurm/V/job/NEW", `{"comment": "changed", "time_limit": {"set": true, "number": 7}}`, ""},
	{36, "GET /slurm/V/job/NEW", "", `"comment":"changed"`},
	{36, "GET /slurm/V/jobs", "", `"gpu:a100:1(IDX:0)"`},
	{42, "GET /slurm/V/jobs/state/?job_id=LIVE", "", `"job_state":["RUNNING"]`},
	{44, "GET /slurm/V/resources/LIVE", "", `"type":"a100"`},
	{36, "DELETE /slurm/V/job/NEW", "", ""},
	{42, "DELETE /slurm/V/jobs/", `{"jobs": ["99999"]}`, `"code":2017`},
	{42, "POST /slurm/V/node/n2", `{"state": ["DRAIN"], "reason": "a new disk"}`, ""},
	{42, "GET /slurm/V/nodes/?state=drain", "", `"a new disk"`},
	{42, "POST /slurm/V/nodes/", `{"name": ["n2"], "state": ["RESUME"]}`, ""},
	{44, "POST /slurm/V/new/node/", `{"node_conf": "NodeName=extra CPUs=2 State=FUTURE"}`, ""},
	{44, "DELETE /slurm/V/node/extra", "", ""},
	{36, "GET /slurm/V/nodes", "", `"n2"`},
	{36, "GET /slurm/V/node/n1", "", `"gres":"gpu:a100:2"`},
	{36, "GET /slurm/V/partitions", "", `"short"`},
	{36, "GET /slurm/V/partition/main", "", "1440"},
	{43, "POST /slurm/V/reservation", `{"name": "r", "users": ["root"], "node_list": ["n2"], "start_time": 4000000000, "duration": 60}`, `"name":"r"`},
	{43, "POST /slurm/V/reservations/", `{"reservations": [{"name": "r", "flags": ["MAINT"]}]}`, ""},
	{43, "GET /slurm/V/reservation/r", "", `"MAINT"`},
	{43, "DELETE /slurm/V/reservation/r", "", ""},
	{37, "GET /slurm/V/reservations", "", `"standing"`},
	{37, "GET /slurm/V/reservation/standing", "", `"node_list":"n2"`},
	{44, "POST /util/V/hostnames", `{"hostlist": "n[1-2]"}`, `["n1","n2"]`},
	{44, "POST /util/V/hostlist", `{"hostnames": ["n1", "n2"]}`, `"n[1-2]"`},

	{42, "GET /slurmdb/V/ping", "", `"responding":true`},
	{36, "GET /slurmdb/V/diag", "", `"time_start"`},
	{36, "GET /slurmdb/V/job/PAST", "", `"ERROR"`},
	{36, "GET /slurmdb/V/jobs?start_time=1", "", `"PENDING"`},
	{42, "GET /slurmdb/V/jobs?step=PAST&show_batch_script=true", "", "exit 3"},
	{36, "POST /slurmdb/V/tres", `{"TRES": [{"type": "gres", "name": "gpu"}]}`, ""},
	{36, "GET /slurmdb/V/tres", "", `"solver"`},
	{36, "POST /slurmdb/V/qos", `{"qos": [{"name": "rush", "flags": ["DENY_LIMIT"], "preempt": {"list": ["normal"], "mode": ["REQUEUE"]},
		"limits": {"max": {"tres": {"per": {"user": [{"type": "cpu", "count": 14}]}}}}}]}`, ""},
	{36, "GET /slurmdb/V/qos", "", `"DENY_LIMIT"`},
	{36, "GET /slurmdb/V/qos/rush", "", `"count":14`},
	{36, "POST /slurmdb/V/accounts", `{"accounts": [{"name": "lab", "description": "lenses", "coordinators": [{"name": "root"}]}]}`, ""},
	{36, "POST /slurmdb/V/users", `{"users": [{"name": "ann", "default": {"account": "lab"}, "administrator_level": ["Operator"]}]}`, ""},
	{36, "POST /slurmdb/V/associations", `{"associations": [{"account": "lab", "user": "ann", "partition": "short", "shares_raw": 77}]}`, ""},
	{42, "POST /slurmdb/V/accounts_association", `{"association_condition": {"accounts": ["sub"], "association": {"parent": "lab"}}}`, `"sub"`},
	{42, "POST /slurmdb/V/users_association", `{"association_condition": {"accounts": ["sub"], "users": ["bob"], "association": {"maxjobs": 3}}, "user": {}}`, "sub/bob"},
	{42, "DELETE /slurmdb/V/user/bob", "", ""},
	{36, "POST /slurmdb/V/wckeys", `{"wckeys": [{"name": "survey", "user": "ann", "cluster": "test"}]}`, ""},
	{36, "POST /slurmdb/V/clusters", `{"clusters": [{"name": "far"}]}`, ""},
	{36, "POST /slurmdb/V/config", `{"accounts": [{"name": "lab", "organization": "optics"}]}`, ""},
	{36, "GET /slurmdb/V/config", "", `"optics"`},
	{42, "GET /slurm/V/shares", "", `"name":"ann","parent":"lab"`},
	{36, "GET /slurmdb/V/accounts", "", `"lenses"`},
	{36, "GET /slurmdb/V/account/lab", "", `"coordinators":[{"name":"root"`},
	{36, "GET /slurmdb/V/users", "", `"Operator"`},
	{36, "GET /slurmdb/V/user/ann", "", `"wckey":"survey"`},
	{36, "GET /slurmdb/V/associations", "", `"shares_raw":77`},
	{36, "GET /slurmdb/V/association?user=ann&partition=short", "", `"shares_raw":77`},
	{36, "GET /slurmdb/V/wckeys", "", `"survey"`},
	{36, "GET /slurmdb/V/wckey/survey", "", `"ann"`},
	{36, "GET /slurmdb/V/clusters", "", `"far"`},
	{36, "GET /slurmdb/V/cluster/test", "", `"n[1-2]"`},
	{36, "DELETE /slurmdb/V/cluster/far", "", `["far"]`},
	{36, "DELETE /slurmdb/V/wckey/survey", "", "ann/survey"},
	{36, "DELETE /slurmdb/V/association?user=ann&partition=short", "", `["lab/ann/short"]`},
	{36, "DELETE /slurmdb/V/associations?user=ann", "", `["lab/ann"]`},
	{36, "DELETE /slurmdb/V/account/lab", "", `"lab"`},
	{36, "DELETE /slurmdb/V/qos/rush", "", `["rush"]`},
}

func load(t *testing.T, text []byte) *openapi3.T {
	t.Helper()
	spec, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		t.Fatal(err)
	}
	// An answer may have no key that its schema lacks.
	var closeUp func(*openapi3.SchemaRef)
	closeUp = func(ref *openapi3.SchemaRef) {
		if ref != nil && len(ref.Value.Properties) > 0 && ref.Value.AdditionalProperties.Has == nil {
			ref.Value.AdditionalProperties.Has = new(false)
			for _, property := range ref.Value.Properties {
				closeUp(property)
			}
		} else if ref != nil {
			closeUp(ref.Value.Items)
		}
	}
	for _, ref := range spec.Components.Schemas {
		closeUp(ref)
		followPaths(ref.Value)
	}
	return spec
}

// followPaths reads a required "nodes/count" as SchedMD means it: no answer of Slurm's has a key with a slash.
func followPaths(schema *openapi3.Schema) {
	for i, name := range schema.Required {
		if outer, inner, nested := strings.Cut(name, "/"); nested {
			child := schema.Properties[outer].Value
			schema.Required[i], child.Required = outer, append(child.Required, inner)
			followPaths(child)
		}
	}
}

// slurmsOwn is SchedMD's document for a version, which lives beside the checkout.
func slurmsOwn(t *testing.T, version int) *openapi3.T {
	packed, err := os.ReadFile(fmt.Sprintf("../../../shared/reference/openapi/v0.0.%d.json.gz", version))
	if err != nil {
		return nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		packed, err = io.ReadAll(reader)
	}
	if err != nil {
		t.Fatal(err)
	}
	return load(t, packed)
}

// validate checks an answer against a document, and returns the operation's id.
func validate(t *testing.T, spec *openapi3.T, request string, reply clustertest.Reply) string {
	t.Helper()
	method, path, _ := strings.Cut(strings.Split(request, "?")[0], " ")
	item := cmp.Or(spec.Paths.Value(path), spec.Paths.Value(path+"/"), spec.Paths.Find(path[:strings.LastIndex(path, "/")]+"/{name}"))
	var body any
	if err := json.Unmarshal([]byte(reply.Body), &body); err != nil || item == nil || item.GetOperation(method) == nil {
		t.Fatalf("%s is not in %q, or its answer is no JSON: %v", request, spec.Info.Title, err)
	}
	operation := item.GetOperation(method)
	if err := operation.Responses.Status(http.StatusOK).Value.Content.Get("application/json").Schema.Value.VisitJSON(body); err != nil {
		t.Errorf("%s does not fit %q: %.300v", request, spec.Info.Title, err)
	}
	return strings.Replace(operation.OperationID, regexp.MustCompile(`v00\d\d`).FindString(operation.OperationID), "", 1)
}

func fill(c *clustertest.Cluster, t *testing.T) (live, past string) {
	live = sbatch(c, "--gres=gpu:1", "-L", "solver", "--mail-type=ALL,TIME_LIMIT", "--kill-on-invalid-dep=yes", "--wrap", "srun sleep 1000")
	past = sbatch(c, "--wrap", "srun -n1 sh -c 'kill $$'; exit 3")
	sbatch(c, "-a", "1-9%2", "--begin=now+1day", "--wrap", "true")
	sbatch(c, "-p", "short", "-N1", "--exclusive", "--wrap", "true")
	sbatch(c, "-H", "-n1", ":", "-n1", "--wrap", "true")
	c.Run("scontrol", "create", "reservation=standing", "start=now+2days", "duration=60", "nodes=n2", "users=root", "flags=daily")
	clustertest.Await(t, "the jobs", func() bool {
		return c.Run("sacct", "-nXP", "-o", "state", "-j", live+","+past) == "RUNNING\nFAILED"
	})
	return live, past
}

func TestEveryRouteAnswersAsDocumented(t *testing.T) {
	c, token := start(t, true)
	live, past := fill(c, t)
	own := load(t, []byte(c.HTTP(token, "GET /openapi/v3", "").Body))
	if err := own.Validate(t.Context()); err != nil {
		t.Errorf("the OpenAPI document is invalid: %v", err)
	}
	visited, fresh := map[string]bool{}, ""
	for _, version := range []int{36, 37, 38, 42, 43, 44} {
		slurms := slurmsOwn(t, version)
		if slurms == nil && version >= 42 {
			t.Logf("v0.0.%d is checked against our own document only: SchedMD's is not beside the checkout", version)
		}
		for _, visit := range visits {
			if version < visit.since {
				continue
			}
			request := strings.NewReplacer("/V/", fmt.Sprintf("/v0.0.%d/", version), "LIVE", live, "PAST", past, "NEW", fresh).Replace(visit.request)
			reply := c.HTTP(token, request, visit.body)
			if fresh = cmp.Or(reply.At("job_id"), fresh); reply.Status != http.StatusOK || reply.At("errors") != "[]" || !strings.Contains(reply.Body, visit.want) {
				t.Fatalf("%s: %d, and no %s in %.2000s", request, reply.Status, visit.want, reply.Body)
			}
			if visited[validate(t, own, request, reply)] = true; slurms != nil {
				validate(t, slurms, request, reply)
			}
		}
		for _, request := range []string{"GET /slurm/V/job/99999", "GET /slurm/V/node/none", "DELETE /slurm/V/job/99999", "GET /slurmdb/V/user/none"} {
			request = strings.Replace(request, "/V/", fmt.Sprintf("/v0.0.%d/", version), 1)
			validate(t, cmp.Or(slurms, own), request, c.HTTP(token, request, ""))
		}
	}
	for path, item := range own.Paths.Map() {
		for method, operation := range item.Operations() {
			if strings.Contains(path, "v0.0.44") && !visited[strings.Replace(operation.OperationID, "v0044", "", 1)] {
				t.Errorf("no visit to %s %s", method, path)
			}
		}
	}
}

func TestAConfigurationCanBePostedToAnotherCluster(t *testing.T) {
	from, token := start(t, false)
	for _, command := range []string{
		"add qos rush Priority=5 MaxWall=90 GraceTime=30 PreemptExemptTime=2 UsageFactor=0.5 Flags=NoDecay MaxTRESPU=mem=2G GrpSubmit=4 MaxJobsPA=2",
		"modify qos rush set Preempt=normal PreemptMode=cancel",
		"add account zoo Fairshare=7 GrpTRES=cpu=8,gres/gpu=1 QOS=normal,rush",
		"add account apes Parent=zoo MaxJobs=3 Comment=loud",
		"add user ann Account=apes,zoo DefaultAccount=zoo Fairshare=parent AdminLevel=Operator WCKeys=a,b",
		"add user ann Account=apes Partition=short DefaultQOS=rush",
		"add coordinator Account=zoo Names=ann",
		"add cluster far",
	} {
		from.Run("sacctmgr", strings.Fields("-i "+command)...)
	}
	to := clustertest.Start(t, clustertest.Options{ConfPath: from.ConfPath()})
	dump := from.HTTP(token, "GET /slurmdb/v0.0.42/config", "")
	if reply := to.HTTP(to.Token(), "POST /slurmdb/v0.0.42/config", dump.Body); reply.Status != http.StatusOK || reply.At("warnings") != "[]" {
		t.Fatalf("%d %s", reply.Status, reply.Body)
	}
	for _, listing := range []string{"qos", "associations", "users withcoord", "accounts", "wckeys", "clusters format=cluster"} {
		args := strings.Fields("-nP list " + listing)
		if want, got := from.Run("sacctmgr", args...), to.Run("sacctmgr", args...); got != want {
			t.Errorf("%s differ:\n%s\n\n%s", listing, want, got)
		}
	}
}
