package jobspec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// checkUpdates applies each list of KEY=VALUE to a job of Alice's in the given state.
func checkUpdates(t *testing.T, state api.JobState, who jobspec.Who, cases [][2]string) {
	t.Helper()
	site := newSite(t, "")
	newJob := func() *api.Job {
		valid, refusal := jobspec.Validate(request(t, `"time": 30, "licenses": "matlab", "dependency": "afterok:4"`), alice, rules(site), now)
		if refusal != nil {
			t.Fatal(refusal)
		}
		return &api.Job{
			JobID: 9, Array: &api.ArrayPart{JobID: 9}, Owner: alice.Owner, Spec: valid.Spec, State: state,
			Priority: 100, Partition: "main", Nodes: 1, StartTime: now.Unix() - 600,
		}
	}
	for _, c := range cases {
		set := map[string]api.Value{}
		for pair := range strings.FieldsSeq(c[0]) {
			key, value, _ := strings.Cut(pair, "=")
			set[key] = api.Value(value)
		}
		job := newJob()
		updated, refusal := jobspec.Update(job, set, who, rules(site), now)
		checkOutcome(t, c[0], updated, refusal, c[1])
		if diff := cmp.Diff(newJob(), job); diff != "" {
			t.Errorf("%s changed the job itself:\n%s", c[0], diff)
		}
	}
}

func TestOwnerUpdatesPendingJob(t *testing.T) {
	checkUpdates(t, api.Pending, alice, [][2]string{
		{"jobname=new COMMENT=note", `"name":"new","qos":"normal","comment":"note"`},
		{"TimeLimit=4:00:00", `"time_limit":240`},
		{"TimeLimit=241", "error: Access/permission denied"},
		{"TimeLimit=241 Partition=gpu", `"time_limit":241`},
		{"TimeLimit+=5", `"time_limit":35`},
		{"TimeLimit=-5", `"time_limit":25`},
		{"TimeLimit-=31", "error: decrement larger than current time limit (31 > 30)"},
		{"TimeLimit=soon", "error: Invalid TimeLimit value"},
		{"TimeMin=31", "error: Invalid time-min specification"},
		{"EndTime=now+60", "error: Job is not running"},
		{"StartTime=now", `"begin":1893585600`},
		{"Deadline=tomorrow", "error: Access/permission denied"},
		{"Partition=wheel", "error: User's group not permitted"},
		{"Partition=paid Account=lab", `"partitions":["paid"]`},
		{"MinMemoryNode=2048 ReqNodeList=n2 NumTasks=3", `{"tasks":3,"mem_per_node":2048,"required":"n2"}`},
		{"MinMemoryCPU=lots", "error: Invalid MinMemoryCPU value: lots"},
		{"NumNodes=1-2 NumCPUs=4", `"min_nodes":1,"max_nodes":2,"tasks":4`},
		{"CPUsPerTask=99999", "error: CPU count per node"},
		{"ReqNodeList=n1 ExcNodeList=n1", "error: Invalid node name"},
		{"Features=sparc", "error: Invalid feature"},
		{"Licenses=ansys:2", `"licenses":[{"name":"ansys","count":2}]`},
		{"Dependency=", `"time_limit":30,"requeue":true`},
		{"Dependency=singleton", `"NewDependencies":true`},
		{"Dependency=afterok:9", "error: Job dependency problem"},
		{"ArrayTaskThrottle=4", `"Throttle":4`},
		{"Nice=", `"nice":100`},
		{"Nice=-1", "error: Access/permission denied"},
		{"Priority=0", `"Hold":true`},
		{"Priority=50", "error: change nice instead"},
		{"Priority=500", "error: Access/permission denied"},
		{"AdminComment=x", "error: Access/permission denied"},
		{"WorkDir=sub StdOut=out", `"work_dir":"/home/alice/sub","output":"out"`},
		{"StdOut=a\x00", "error: NUL"},
		{"Gres=gpu", "error: Update of this parameter is not supported: Gres=gpu"},
		{"", "error: No changes specified"},
	})
}

func TestOwnerUpdatesRunningJob(t *testing.T) {
	checkUpdates(t, api.Running, alice, [][2]string{
		{"TimeLimit=20", `"time_limit":20`},
		{"TimeLimit=31", "error: Access/permission denied"},
		{"TimeLimit=UNLIMITED", "error: Access/permission denied"},
		{"EndTime=now+5minutes", `"time_limit":15`},
		{"Partition=gpu", "error: Job is no longer pending execution"},
		{"MinMemoryNode=1", "error: Job is no longer pending execution"},
		{"NumNodes=2", "error: not supported"},
		{"Requeue=0", `"job_id":4}],"work_dir"`},
	})
}

func TestOthersUpdate(t *testing.T) {
	bob := jobspec.Who{Owner: api.Owner{User: "bob", UID: 1001}}
	checkUpdates(t, api.Pending, bob, [][2]string{{"JobName=mine", "error: Access/permission denied"}})
	checkUpdates(t, api.Completed, root, [][2]string{{"JobName=late", "error: Job has already finished"}})
	checkUpdates(t, api.Running, root, [][2]string{{"TimeLimit=0", `"time_limit":-1`}})
	checkUpdates(t, api.Pending, root, [][2]string{
		{"Priority=500", `"Hold":false`},
		{"Account= Partition=noroot", `"name":"sbatch","qos":"normal","partitions":["noroot"]`},
		{"Deadline=2029-01-01", "error: Invalid time specified"},
		{"OverSubscribe=no", `"exclusive":true`},
	})
}

// checkUpdateOf applies set to a pending job of Alice's with the given spec.
func checkUpdateOf(t *testing.T, conf string, spec api.JobSpec, set map[string]api.Value, want string) {
	t.Helper()
	job := &api.Job{JobID: 9, Owner: alice.Owner, Spec: spec, State: api.Pending}
	updated, refusal := jobspec.Update(job, set, alice, rules(newSite(t, conf)), now)
	checkOutcome(t, fmt.Sprint(set), updated, refusal, want)
}

func TestAJobOutlivesItsPartition(t *testing.T) {
	checkUpdateOf(t, "", api.JobSpec{Name: "a", Partitions: []string{"dropped"}, Reservation: "r"},
		map[string]api.Value{"Reservation": ""}, `"name":"a","partitions":["dropped"],"resources"`)
}

func TestANewPartitionJudgesTheNewQOS(t *testing.T) {
	checkUpdateOf(t, "EnforcePartLimits=ALL", api.JobSpec{Account: "lab", QOS: "free", Partitions: []string{"main"}},
		map[string]api.Value{"Partition": "paid", "QOS": "normal"}, `"qos":"normal","partitions":["paid"]`)
}

func TestAnInteractiveJobCannotBeMadeRequeueable(t *testing.T) {
	job := &api.Job{Owner: alice.Owner, Spec: api.JobSpec{Client: jobspec.Unattended}, State: api.Running}
	updated, refusal := jobspec.Update(job, map[string]api.Value{"Requeue": "1"}, alice, rules(newSite(t, "")), now)
	if refusal != nil || updated.Spec.Requeue {
		t.Errorf("Requeue is %v, and the refusal %v", updated.Spec.Requeue, refusal)
	}
}
