package restd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// property is a key of a job's description, in any version. It goes to sbatch's own table of options, so both
// check it, refuse it and warn about it alike.
type property struct {
	read slurmdata.Reader
	// option is sbatch's, and takes no value if the property is true or false. Without one, describeJob reads the property.
	option string
	// update is the key of "scontrol update job", if the property can be changed.
	update string
}

const keyHold = "hold"

// unlessZero is for a number whose 0 means that it was not given.
func unlessZero(read slurmdata.Reader) slurmdata.Reader {
	return converted(read, func(text string) (string, error) { return strings.TrimLeft(text, "0"), nil })
}

// converted passes on what read gives, if that is anything.
func converted(read slurmdata.Reader, convert func(string) (string, error)) slurmdata.Reader {
	return func(value any) (string, error) {
		text, err := read(value)
		if text == "" || err != nil {
			return "", err
		}
		return convert(text)
	}
}

// either takes what one of two readers does.
func either(first, second slurmdata.Reader) slurmdata.Reader {
	return func(value any) (string, error) {
		if text, err := first(value); err == nil {
			return text, nil
		}
		return second(value)
	}
}

// gpuAmount turns "gres/gpu:a100:2" into "a100:2".
func gpuAmount(text string) (string, error) {
	rest, isGPU := strings.CutPrefix(strings.TrimPrefix(strings.TrimPrefix(text, "gres/"), "gres:"), api.GPU)
	if !isGPU || strings.Contains(rest, ",") || rest != "" && rest[0] != ':' && rest[0] != '=' {
		return "", errors.New("only GPUs can be asked for this way, as in gres/gpu:2")
	}
	return cmp.Or(strings.TrimPrefix(strings.ReplaceAll(rest, "=", ":"), ":"), "1"), nil
}

func readEnvironment(value any) ([]string, error) {
	variables, isObject := value.(map[string]any)
	if !isObject {
		return slurmdata.ReadEach(value, slurmdata.ReadText)
	}
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		text, err := either(slurmdata.ReadText, slurmdata.ReadBool)(variables[name])
		if err != nil {
			return nil, fmt.Errorf("%.40s: expected a string", name)
		}
		entries = append(entries, name+"="+text)
	}
	return entries, nil
}

var properties = sync.OnceValue(func() map[string]property {
	text, list, yes := slurmdata.ReadText, slurmdata.ReadList, slurmdata.ReadBool
	number := slurmdata.ReadNumber
	count, spelled := unlessZero(number), either(number, text)
	// A number is Unix seconds.
	when := either(converted(count, func(seconds string) (string, error) { return "uts" + seconds, nil }), text)
	gpus := converted(text, gpuAmount)
	span := converted(slurmdata.ListOf(either(count, text)), func(ends string) (string, error) { return strings.Replace(ends, ",", "-", 1), nil })
	rows := map[string]property{
		"account": {text, "account", "Account"}, "qos": {text, "qos", "QOS"}, "wckey": {text, "wckey", "WCKey"},
		"name": {text, "job-name", "JobName"}, "comment": {text, "comment", "Comment"}, "admin_comment": {text, "", "AdminComment"},
		"partition": {list, "partition", "Partition"}, "reservation": {text, "reservation", "Reservation"}, "licenses": {list, "licenses", "Licenses"},
		"array": {text, "array", ""}, "dependency": {text, "dependency", "Dependency"}, "container": {text, "container", ""},
		"begin_time": {when, "begin", "StartTime"}, "deadline": {when, "deadline", "Deadline"}, "end_time": {when, "", "EndTime"},
		"time_limit": {spelled, "time", "TimeLimit"}, "time_minimum": {either(count, text), "time-min", "TimeMin"},
		"nice": {number, "nice", "Nice"}, "priority": {spelled, "priority", "Priority"}, "hold": {yes, "hold", keyHold}, "requeue": {yes, "", "Requeue"},
		"current_working_directory": {text, "chdir", "WorkDir"}, "open_mode": {converted(list, lowered), "open-mode", ""},
		"standard_input standard_in": {text, "input", "StdIn"}, "standard_output standard_out": {text, "output", "StdOut"},
		"standard_error": {text, "error", "StdErr"}, "get_user_environment": {yes, "get-user-env", ""},
		"mail_type": {slurmdata.ReadWords(slurmdata.MailSpellings()), "mail-type", "MailType"}, "mail_user": {text, "mail-user", "MailUser"},

		"nodes": {span, "nodes", "NumNodes"}, "minimum_nodes": {either(count, yes), "", "NumNodes"}, "maximum_nodes": {count, "", ""},
		"tasks ntasks": {count, "ntasks", "NumTasks"}, "tasks_per_node ntasks_per_node": {count, "ntasks-per-node", "TasksPerNode"},
		"cpus_per_task": {count, "cpus-per-task", "CPUsPerTask"}, "minimum_cpus": {count, "", "NumCPUs"},
		"minimum_cpus_per_node": {count, "mincpus", "MinCPUsNode"}, "sockets_per_node": {count, "sockets-per-node", ""},
		"memory_per_node": {spelled, "mem", "MinMemoryNode"}, "memory_per_cpu": {either(count, text), "mem-per-cpu", "MinMemoryCPU"},
		"temporary_disk_per_node": {count, "tmp", "MinTmpDiskNode"}, "constraints constraint": {text, "constraint", "Features"}, "prefer": {text, "prefer", ""},
		"required_nodes nodelist": {list, "nodelist", "ReqNodeList"}, "excluded_nodes exclude_nodes": {list, "exclude", "ExcNodeList"},
		"required_switches": {count, "", "Switches"}, "wait_for_switch": {count, "", ""},
		"exclusive": {either(yes, list), "", ""}, "shared": {list, "", ""}, "oversubscribe": {yes, "oversubscribe", ""}, "overcommit": {yes, "overcommit", ""},

		"gres tres_per_node": {text, "gres", ""}, "gres_flags": {text, "gres-flags", ""}, "tres_per_task": {text, "tres-per-task", ""},
		"gpus": {text, "gpus", ""}, "gpus_per_node": {text, "gpus-per-node", ""}, "gpus_per_socket": {text, "gpus-per-socket", ""},
		"gpus_per_task": {text, "gpus-per-task", ""}, "cpus_per_gpu": {count, "cpus-per-gpu", ""}, "memory_per_gpu": {either(count, text), "mem-per-gpu", ""},
		"tres_per_job": {gpus, "gpus", ""}, "tres_per_socket": {gpus, "gpus-per-socket", ""}, "cpus_per_tres": {gpus, "cpus-per-gpu", ""},
		"memory_per_tres": {gpus, "mem-per-gpu", ""}, "ntasks_per_tres": {count, "ntasks-per-gpu", ""},
		"gpu_binding": {text, "gpu-bind", ""}, "tres_bind": {text, "tres-bind", ""},

		"signal": {text, "signal", ""}, "kill_warning_signal": {text, "", ""}, "kill_warning_delay": {number, "", ""}, "kill_warning_flags": {list, "", ""},
		"kill_on_invalid_dependency": {yes, "", ""}, "flags": {list, "", ""}, "user_id": {text, "", ""}, "group_id": {text, "", ""},
		"script": {text, "", ""}, "argv": {list, "", ""}, "job_id hetjob_group": {number, "", ""},
		"environment": {func(value any) (string, error) { _, err := readEnvironment(value); return "", err }, "", ""},

		"distribution": {text, "distribution", ""}, "cpu_binding_hint": {text, "hint", ""}, "memory_binding": {text, "mem-bind", ""},
		"tasks_per_core": {count, "ntasks-per-core", ""}, "tasks_per_socket": {count, "ntasks-per-socket", ""},
		"threads_per_core": {count, "threads-per-core", ""}, "burst_buffer": {text, "bb", ""}, "container_id": {text, "container-id", ""},
	}
	table := map[string]property{}
	for names, row := range rows {
		for name := range strings.FieldsSeq(names) {
			table[name] = row
		}
	}
	return table
})

func lowered(text string) (string, error) { return strings.ToLower(text), nil }

// inertProperties are Slurm's that have no effect here. They earn a warning, where an unknown one is an error in the old versions.
//
//nolint:misspell // The old versions spell it so.
const inertProperties = "account_gather_frequency account_gather_freqency allocation_node_list allocation_node_port batch_features " +
	"cluster_constraint cluster_constraints clusters contiguous core_specification cores_per_socket cpu_binding cpu_binding_flags cpu_frequency " +
	"crontab delay_boot distribution_plane_size extra gpu_frequency immediate kill_on_node_fail maximum_cpus mcs_label memory_binding_type " +
	"minimum_boards_per_node minimum_sockets_per_board network no_kill oom_kill_step power_flags profile reboot reserve_ports rlimits segment_size " +
	"selinux_context site_factor spank_environment spread_job step_id tasks_per_board thread_specification tres_freq wait_all_nodes " +
	"x11 x11_magic_cookie x11_target_host x11_target_port"

// readProperties gives the text of each property that is there.
func (c *call) readProperties(posted map[string]any) (map[string]string, error) {
	texts := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(posted)) {
		p, known := properties()[name]
		if !known && c.version.Old() && !slices.Contains(strings.Fields(inertProperties), name) {
			return nil, unparsable("Unknown key %.60q", name)
		}
		if !known {
			c.ignore(name, posted[name])
			continue
		}
		text, err := p.read(posted[name])
		if err != nil {
			return nil, unparsable("%s: %v", name, err)
		}
		if text != "" {
			texts[name] = text
		}
	}
	return texts, nil
}

// readChanges gives the keys of "scontrol update job".
func (c *call) readChanges(posted map[string]any) (map[string]api.Value, error) {
	texts, err := c.readProperties(posted)
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq("comment admin_comment dependency constraints reservation licenses") {
		if posted[name] == "" {
			texts[name] = "" // These can be cleared.
		}
	}
	delete(texts, "job_id")
	c.ignore("environment", posted["environment"])
	set := map[string]api.Value{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		key := properties()[name].update
		if key == "" && !asksNothing(posted[name]) {
			return nil, api.Errorf(api.CodeUnsupported, "Update of this parameter is not supported: %s", name)
		}
		if key == "Requeue" {
			texts[name] = map[string]string{"true": "1", "false": "0"}[texts[name]]
		}
		if key != "" {
			set[key] = api.Value(texts[name])
		}
	}
	return set, nil
}

func jobSchema(slurmdata.Version) schema {
	described := schema{}
	for name, p := range properties() {
		described[name] = schemaOfReader(p.read)
	}
	return objectOf(described)
}

func submissionSchema(v slurmdata.Version) schema {
	return objectOf(schema{"script": slurmdata.Typed("string"), "job": jobSchema(v), "jobs": slurmdata.ArrayOf(jobSchema(v))})
}
