package restd_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const submit = "POST /slurm/v0.0.42/job/submit"

func submission(properties string) string {
	return `{"script": "#!/bin/sh\ntrue", "job": {"hold": true, "environment": ["A=b"], ` + properties + `}}`
}

func TestPropertiesMeanWhatSbatchsOptionsDo(t *testing.T) {
	c, token := start(t, false)
	conn := c.Client()
	specOf := func(id string) api.JobSpec {
		reply, err := conn.Jobs(t.Context(), api.JobsRequest{Filter: api.JobFilter{IDs: []api.Value{api.Value(id)}}})
		if err != nil {
			t.Fatal(err)
		}
		spec := reply.Jobs[0].Spec
		spec.SubmitLine, spec.SubmitHost, spec.Umask, spec.Command = "", "", 0, ""
		return spec
	}
	for properties, options := range map[string]string{
		`"nodes": [1, 2], "tasks": 2, "cpus_per_task": "2", "memory_per_node": "1G"`:                             "-N1-2 -n2 -c2 --mem=1G",
		`"minimum_nodes": 1, "maximum_nodes": 2, "memory_per_cpu": {"set": true, "number": 200}`:                 "-N1-2 --mem-per-cpu=200",
		`"minimum_cpus": 4, "cpus_per_task": 2, "time_limit": {"set": false}, "tasks": 0, "contiguous": false`:   "-n2 -c2",
		`"time_limit": {"set": true, "infinite": true}, "time_minimum": 5, "begin_time": 4000000000, "nice": 10`: "-t infinite --time-min=5 --begin=uts4000000000 --nice=10",
		`"tres_per_job": "gres/gpu:a100=2", "cpus_per_tres": "gres/gpu:2", "memory_per_tres": "gres/gpu:300"`:    "--gpus=a100:2 --cpus-per-gpu=2 --mem-per-gpu=300",
		`"tres_per_node": "gres/gpu:1", "flags": ["KILL_INVALID_DEPENDENCY"], "shared": ["none"]`:                "--gres=gpu:1 --kill-on-invalid-dep=yes --exclusive",
		`"kill_warning_signal": "USR1", "kill_warning_delay": 90, "kill_warning_flags": ["BATCH_JOB"]`:           "--signal=B:USR1@90",
		`"required_nodes": ["n1"], "excluded_nodes": ["n2"], "constraints": "small", "licenses": "solver:2"`:     "-w n1 -x n2 -C small -L solver:2",
		`"requeue": false, "open_mode": ["APPEND"], "standard_error": "e", "comment": "--wrap=$(id)"`:            "--no-requeue --open-mode=append -e e --comment=--wrap=$(id)",
	} {
		reply := c.HTTP(token, submit, submission(`"name": "wrap", "standard_output": "/dev/null", "current_working_directory": "/", `+properties))
		if reply.Status != http.StatusOK || reply.At("warnings") != "[]" {
			t.Fatalf("%s: %s", properties, reply.Body)
		}
		if diff := cmp.Diff(specOf(sbatch(c, strings.Fields("-H --wrap true "+options)...)), specOf(reply.At("job_id"))); diff != "" {
			t.Errorf("%s differs from %s:\n%s", properties, options, diff)
		}
	}
	if reply := c.HTTP(token, submit, submission(`"reboot": true, "colour": "red"`)); !strings.Contains(reply.At("warnings"), "reboot") || !strings.Contains(reply.At("warnings"), "colour") {
		t.Errorf("no warning names what was ignored: %s", reply.Body)
	}
	if reply := c.HTTP(token, "POST /slurm/v0.0.42/job/1", `{"comment": "x", "environment": ["A=c"]}`); !strings.Contains(reply.At("warnings"), "environment") {
		t.Errorf("no warning says that an environment cannot be changed: %s", reply.Body)
	}
	both := c.HTTP(token, submit, `{"script": "#!/bin/sh\ntrue", "jobs": [{"hold": true, "environment": {}}, {"tasks": 2}]}`)
	if got := c.HTTP(token, "GET /slurm/v0.0.42/job/"+both.At("job_id"), "").At("jobs", "[1]", "tasks", "number"); got != "2" {
		t.Errorf("the second component has %q tasks: %s", got, both.Body)
	}
}

func TestBadRequestsAreRefusedByCause(t *testing.T) {
	c, token := start(t, false)
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for level := 'a'; level < 'j'; level++ {
		bomb += fmt.Sprintf("%c: &%[1]c [%s]\n", level+1, strings.Repeat(fmt.Sprintf("*%c, ", level), 9))
	}
	for _, bad := range []struct {
		request, kind, body string
		status              int
		cause               string
	}{
		{submit, "json", `{"job": {"name": `, 400, "unexpected EOF"},
		{submit, "json", `{"job": nope}`, 400, "at byte 10"},
		{submit, "json", `{} {}`, 400, "more follows"},
		{submit, "json", `[1]`, 400, "not an object"},
		{submit, "json", ``, 400, "empty"},
		{submit, "json", strings.Repeat("[", 100_000), 400, "nested more than 32"},
		{submit, "json", `{"a": [` + strings.Repeat("0,", 1_000_001) + `0]}`, 400, "more than 1000000 values"},
		{submit, "yaml", "a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), 400, "nested more than 32"},
		{submit, "yaml", bomb, 400, "aliases"},
		{submit, "yaml", "a: &a [*a]", 400, "YAML"},
		{submit, "yaml", "job: {\n", 400, "line"},
		{submit, "xml", "<job/>", 415, "application/json"},
		{submit, "json", submission(`"tasks": "many"`), 400, "tasks: expected a number"},
		{submit, "json", submission(`"required_nodes": ["/etc/passwd"]`), 400, "needs sbatch itself"},
		{submit, "json", submission(`"user_id": "daemon"`), 403, "whoever submits"},
		{submit, "json", submission(`"partition": "none"`), 422, "Invalid partition"},
		{submit, "json", `{"script": "` + strings.Repeat("#", api.MaxScriptBytes+1) + `", "job": {"environment": []}}`, 413, "bytes"},
		{"POST /slurm/v0.0.42/job/1", "json", `{"array": "1-3"}`, 422, "not supported: array"},
		{"GET /slurm/v0.0.42/job/x", "json", "", 400, "not a job id"},
		{"GET /slurm/v0.0.42/node/x", "json", "", 404, "Failure to query node x"},
		{"GET /slurm/v0.0.42/jobs?state=asleep", "json", "", 400, "no job state"},
		{"DELETE /slurm/v0.0.42/jobs", "json", `{"user_name": "root", "partitions": "main"}`, 400, "partitions"},
		{"DELETE /slurmdb/v0.0.42/associations", "json", "", 400, "Name the associations"},
		{"DELETE /slurmdb/v0.0.42/associations?account=root&users=x", "json", "", 400, "users"},
		{"DELETE /slurmdb/v0.0.42/associations?account=lab&user=", "json", "", 400, "user: it is empty"},
		{"DELETE /slurmdb/v0.0.42/associations?account=lab&id=,", "json", "", 400, "id: it is empty"},
		{"POST /slurmdb/v0.0.42/qos", "json", `{"qos": [{"name": "a", "limits": {"max": 1}}]}`, 400, "qos[0]: limits.max"},
		{"GET /slurmdb/v0.0.42/jobs", "json", "", 503, "storage is disabled"},
		{"PUT /slurm/v0.0.42/ping", "json", "", 405, "only GET"},
		{"GET /slurm/v0.0.40/ping", "json", "", 404, "/openapi/v3"},
	} {
		reply := c.HTTP(token, bad.request, bad.body, "Content-Type", "application/"+bad.kind)
		if reply.Status != bad.status || !strings.Contains(reply.At("errors", "[0]", "description"), bad.cause) {
			t.Errorf("%s %.50s: want %d and %q, got %d %s", bad.request, bad.body, bad.status, bad.cause, reply.Status, reply.At("errors"))
		}
	}
	// The refusal comes before the body is sent.
	if reply := c.HTTP(token, submit, strings.Repeat(" ", api.MaxMessageBytes+1), "Expect", "100-continue"); reply.Status != http.StatusRequestEntityTooLarge {
		t.Errorf("an oversized body got %d", reply.Status)
	}
	if reply := c.HTTP(token, submit, submission(`"name": "x"`), "Sec-Fetch-Site", "cross-site"); reply.Status != http.StatusForbidden {
		t.Errorf("another site's request got %d", reply.Status)
	}
	if queue := c.Run("squeue", "-h"); queue != "" {
		t.Errorf("a refused request left a job: %s", queue)
	}
}

func TestListsAreConditionalAndTheSameInYAML(t *testing.T) {
	c, token := start(t, false)
	const list, name = "GET /slurm/v0.0.42/jobs", "</script>'; DROP TABLE jobs; -- \"é\": [#"
	sbatch(c, "-H", "-J", name, "--wrap", "true")
	var first clustertest.Reply
	clustertest.Await(t, "a quiet second", func() bool {
		first = c.HTTP(token, list, "")
		return c.HTTP(token, list, "", "If-None-Match", first.Header.Get("ETag")).Status == http.StatusNotModified &&
			c.HTTP(token, list+"?update_time="+first.At("last_update", "number"), "").Status == http.StatusNotModified
	})
	var parsed struct{ Jobs []struct{ Name string } }
	err := yaml.Unmarshal([]byte(c.HTTP(token, list, "", "Accept", "application/json;q=0.5, application/yaml").Body), &parsed)
	if err != nil || parsed.Jobs[0].Name != name || first.At("jobs", "[0]", "name") != name {
		t.Errorf("the name came back as %+v and %q: %v", parsed, first.At("jobs", "[0]", "name"), err)
	}
	sbatch(c, "-H", "--wrap", "true")
	if c.HTTP(token, list, "", "If-None-Match", first.Header.Get("ETag")).Status != http.StatusOK ||
		c.HTTP(token, list+"?update_time="+first.At("last_update", "number"), "").Status != http.StatusOK {
		t.Error("a new job left the list unchanged")
	}
}

func TestPollersWhoShareAListEachSeeTheirOwnJob(t *testing.T) {
	c, token := start(t, false)
	var pollers sync.WaitGroup
	for range 16 {
		pollers.Go(func() {
			for range 10 {
				id := c.HTTP(token, submit, submission(`"name": "x"`)).At("job_id")
				if list := c.HTTP(token, "GET /slurm/v0.0.37/jobs", "").Body; !json.Valid([]byte(list)) || !strings.Contains(list, `"job_id":`+id+",") {
					t.Errorf("a list of %d bytes lacks job %s, or is cut short", len(list), id)
				}
			}
		})
	}
	pollers.Wait()
}

func TestOneRequestCancelsSeveralStepsOfAJob(t *testing.T) {
	c, token := start(t, false)
	id := sbatch(c, "-n3", "--wrap", "for i in 0 1 2; do srun -n1 --overlap sleep 1000 & done; wait")
	steps := func() string { return c.Run("squeue", "-hs", "-j", id, "-o", "%i") }
	kill := func(jobs string) clustertest.Reply {
		return c.HTTP(token, "DELETE /slurm/v0.0.42/jobs", strings.ReplaceAll(`{"jobs": `+jobs+`}`, "ID", id))
	}
	clustertest.Await(t, "three steps", func() bool { return strings.Contains(steps(), id+".2") })
	if reply := kill(`["ID.1", "x"]`); reply.Status == http.StatusOK {
		t.Errorf("a bad id was accepted: %s", reply.Body)
	}
	reply := kill(`["ID.0", "ID.7", "ID.2"]`)
	if reply.Status != http.StatusOK || reply.At("status", "[0]", "step_id") != id+".7" || strings.Count(reply.At("status"), "step_id") != 1 {
		t.Fatalf("want a failure for step 7 alone, got %d %s", reply.Status, reply.Body)
	}
	clustertest.Await(t, "two steps to end", func() bool {
		left := steps()
		return !strings.Contains(left, id+".0") && !strings.Contains(left, id+".2")
	})
	if left := steps(); !strings.Contains(left, id+".1") {
		t.Errorf("step 1 has gone too: %s", left)
	}
}
