package restd

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/sbatch"
)

var (
	errNoScript = &failure{
		slurmdata.Problem{Number: slurmdata.NoScript, Text: "Job script not specified"}, http.StatusInternalServerError, http.StatusBadRequest,
	}
	errNoEnvironment = &failure{
		slurmdata.Problem{Number: slurmdata.NoEnvironment, Text: "environment must be set"}, http.StatusBadRequest, http.StatusBadRequest,
	}
)

// submit passes over the script's #SBATCH lines, as Slurm does.
func (c *call) submit() (values, error) {
	components, err := c.readSubmission()
	if err != nil {
		return nil, err
	}
	results, err := c.SubmitJob(c.ctx, components...)
	var notices []string
	for _, result := range results {
		c.warnings, notices = append(c.warnings, result.Warnings...), append(notices, result.Notices...)
	}
	if err != nil {
		c.warnings = append(c.warnings, notices...)
		return nil, err
	}
	return values{
		slurmdata.SubmittedID.Is(int64(results[0].JobID)), slurmdata.SubmittedStep.Is(api.BatchStep), slurmdata.SubmitMessage.Is(strings.Join(notices, "\n")),
	}, nil
}

func (c *call) readSubmission() (components []api.JobRequest, err error) {
	one, oneErr := objects(c.body, "job")
	several, severalErr := objects(c.body, "jobs")
	script, scriptErr := slurmdata.ReadText(c.body["script"])
	described := slices.Concat(one, several)
	switch {
	case oneErr != nil || severalErr != nil:
		return nil, cmp.Or(oneErr, severalErr)
	case scriptErr != nil:
		return nil, unparsable("script: %v", scriptErr)
	case len(described) == 0 || len(one) > 0 && len(several) > 0 || len(described) > api.MaxComponents:
		return nil, unparsable(`The body needs either a "job", or up to %d components in "jobs"`, api.MaxComponents)
	}
	for _, name := range slices.Sorted(maps.Keys(c.body)) {
		if name != "job" && name != "jobs" && name != "script" {
			c.ignore(name, c.body[name])
		}
	}
	for i, posted := range described {
		job, err := c.describeJob(posted)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			job.Script, job.Env = "", nil
		}
		components = append(components, job)
	}
	if components[0].Script = cmp.Or(script, components[0].Script); components[0].Script == "" {
		return nil, errNoScript
	}
	if described[0]["environment"] == nil && !components[0].GetUserEnv {
		return nil, errNoEnvironment
	}
	return components, nil
}

func (c *call) describeJob(posted map[string]any) (job api.JobRequest, err error) {
	texts, err := c.readProperties(posted)
	if err != nil {
		return job, err
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		switch p := properties()[name]; {
		case p.option == "":
		case !isSwitch(p):
			words = append(words, "--"+p.option+"="+texts[name])
		case texts[name] == "true":
			words = append(words, "--"+p.option)
		}
	}
	job, warnings, err := sbatch.FromOptions(slices.Concat(sizeOptions(texts), c.choiceOptions(texts), words))
	if err != nil {
		return job, unparsable("%v", err)
	}
	if user := texts["user_id"]; user != "" {
		if name, _ := cli.UserName(user); name != c.User() {
			return job, api.ErrAccessDenied.WithDetail("a job belongs to whoever submits it; root may name another user in %s", front.HeaderUser)
		}
	}
	c.ignore("admin_comment", texts["admin_comment"])
	c.ignore("end_time", texts["end_time"])
	env, _ := readEnvironment(posted["environment"]) // Both have been read once.
	argv, _ := slurmdata.ReadEach(posted["argv"], slurmdata.ReadText)
	c.warnings = append(c.warnings, warnings...)
	job.Script, job.Env, job.Args = texts["script"], append(env, job.Env...), argv[min(len(argv), 1):]
	job.GID, job.SubmitHost = api.Value(texts["group_id"]), c.Host
	return job, nil
}

func isSwitch(p property) bool {
	_, err := p.read(true)
	return err == nil
}

// sizeOptions stand for the properties that go together, or that sbatch says otherwise.
func sizeOptions(texts map[string]string) (words []string) {
	if least := texts["minimum_nodes"]; least == "true" {
		words = append(words, "--use-min-nodes")
	} else if least = strings.TrimPrefix(least, "false"); least+texts["maximum_nodes"] != "" {
		words = append(words, "--nodes="+strings.TrimSuffix(cmp.Or(least, "1")+"-"+texts["maximum_nodes"], "-"))
	}
	if cpus, err := strconv.Atoi(texts["minimum_cpus"]); err == nil && texts["tasks_per_node"] == "" {
		each, _ := strconv.Atoi(texts["cpus_per_task"]) // sbatch reports a bad one.
		if each = max(each, 1); cpus > each {
			words = append(words, fmt.Sprint("--ntasks=", (cpus+each-1)/each))
		}
	}
	if switches := texts["required_switches"]; switches != "" {
		if seconds := texts["wait_for_switch"]; seconds != "" {
			switches += "@0:" + seconds
		}
		words = append(words, "--switches="+switches)
	}
	if signal := texts["kill_warning_signal"]; signal != "" {
		if strings.Contains(texts["kill_warning_flags"], "BATCH_JOB") {
			signal = "B:" + signal
		}
		words = append(words, "--signal="+strings.TrimSuffix(signal+"@"+texts["kill_warning_delay"], "@"))
	}
	return words
}

// choices gives the option for each "property=word".
var choices = map[string]string{
	"requeue=true": "--requeue", "requeue=false": "--no-requeue", "exclusive=true": "--exclusive", "exclusive=false": "",
	"exclusive=user": "--exclusive=user", "exclusive=mcs": "--exclusive=mcs", "shared=user": "--exclusive=user", "shared=mcs": "--exclusive=mcs",
	"shared=none": "--exclusive", "shared=topo": "--exclusive=topo", "shared=oversubscribe": "--oversubscribe",
	"kill_on_invalid_dependency=true": "--kill-on-invalid-dep=yes", "kill_on_invalid_dependency=false": "--kill-on-invalid-dep=no",
	"flags=kill_invalid_dependency": "--kill-on-invalid-dep=yes", "flags=no_kill_invalid_dependency": "--kill-on-invalid-dep=no",
	"flags=gres_binding_enforced": "--gres-flags=enforce-binding", "flags=gres_binding_disabled": "--gres-flags=disable-binding",
}

// choiceOptions stand for the properties whose values are words from a list.
func (c *call) choiceOptions(texts map[string]string) (words []string) {
	for _, name := range [...]string{"requeue", "exclusive", "shared", "kill_on_invalid_dependency", "flags"} {
		for _, choice := range cli.SplitList(texts[name]) {
			if word, known := choices[name+"="+strings.ToLower(choice)]; !known {
				c.ignore(name+"="+choice, true)
			} else if word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}
