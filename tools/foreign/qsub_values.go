package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/shellword"
)

func beginAt(j *job, args []string) error {
	moment, err := beginTime(args[0], time.Now())
	j.set("begin", moment.Format("2006-01-02T15:04:05"))
	return err
}

// beginTime fills in from now what the text leaves out. A time of day, or a day of the month, that has passed means the next.
func beginTime(text string, now time.Time) (time.Time, error) {
	const layout = "200601021504"
	digits, seconds, _ := strings.Cut(text, ".")
	if len(digits) < len("hhmm") || len(digits) > len(layout) || len(digits)%2 != 0 {
		return time.Time{}, fmt.Errorf("%.40q is not a time such as 203001201234", text)
	}
	seenFrom := func(day time.Time) (time.Time, error) {
		return time.ParseInLocation(layout+"05", day.Format(layout)[:len(layout)-len(digits)]+digits+cmp.Or(seconds, "00"), now.Location())
	}
	moment, err := seenFrom(now)
	switch {
	case !moment.Before(now):
	case len(digits) == len("hhmm"):
		return seenFrom(now.AddDate(0, 0, 1))
	case len(digits) == len("DDhhmm"):
		return seenFrom(now.AddDate(0, 1, 1-now.Day()))
	}
	return moment, err
}

func holdFor(kind string) func(*job, []string) error {
	return func(j *job, args []string) error {
		for name := range strings.SplitSeq(args[0], ",") {
			j.after = append(j.after, prerequisite{kind, name})
		}
		return nil
	}
}

func mailOn(j *job, args []string) error {
	events := strings.NewReplacer("a", "FAIL,", "b", "BEGIN,", "e", "END,", "n", "NONE,", "s", "", "j", "ARRAY_TASKS,").Replace(args[0])
	j.set("mail-type", "NONE") // A later -m replaces an earlier one, where sbatch would add them up.
	j.set("mail-type", cmp.Or(strings.TrimSuffix(events, ","), "NONE"))
	return nil
}

func variables(j *job, args []string) error {
	for item := range strings.SplitSeq(args[0], ",") {
		name, value, given := strings.Cut(strings.TrimSpace(item), "=")
		if name == "" || name[0] <= '9' || strings.Trim(strings.ToUpper(name), "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") != "" {
			return fmt.Errorf("%.40q is not a variable's name", name)
		}
		if !given {
			value = j.env.Getenv(name)
		}
		j.export(name, value)
	}
	return nil
}

func attribute(j *job, args []string) error {
	switch name, value, _ := strings.Cut(args[0], "="); name {
	case "depend":
		for term := range strings.SplitSeq(value, ",") {
			parts := strings.Split(term, ":")
			if len(parts) < 2 || !slices.Contains([]string{"after", "afterok", "afternotok", "afterany"}, strings.TrimSuffix(parts[0], "array")) {
				return fmt.Errorf("the dependency %.40q has no equivalent", term)
			}
			for _, id := range parts[1:] {
				j.after = append(j.after, prerequisite{strings.TrimSuffix(parts[0], "array"), id})
			}
		}
	case "block":
		j.wait = value == "true"
	case "umask":
		j.exports = append(j.exports, "umask "+shellword.Quote(value))
	default:
		j.skip("-W " + args[0])
	}
	return nil
}

// parallel takes the top of a range of slots.
func parallel(j *job, args []string) error {
	slots := strings.Trim(args[1], "-")
	slots = slots[strings.LastIndexByte(slots, '-')+1:]
	if slices.ContainsFunc(strings.Fields("smp omp openmp shm share thread local serial"), func(word string) bool { return strings.Contains(args[0], word) }) &&
		!strings.Contains(args[0], "mpi") {
		j.set("cpus-per-task", slots)
	} else {
		j.set("ntasks", slots)
	}
	return nil
}

func resources(j *job, args []string) error {
	for item := range strings.SplitSeq(args[0], ",") {
		var err error
		switch name, value, _ := strings.Cut(item, "="); name {
		case "walltime", "h_rt":
			if !strings.Contains(value, ":") {
				value = "0:" + value // A bare number is seconds.
			}
			j.set("time", value)
		case "select", "nodes":
			err = j.chunks(value)
		case "ncpus":
			j.set("cpus-per-task", value)
		case "mem":
			j.set("mem", size(value))
		case "pmem", "h_vmem", "mem_free", "h_rss":
			j.set("mem-per-cpu", size(value))
		case "ngpus", "gpus", "gpu":
			j.set("gpus-per-node", value)
		case "host", "hostname", "h":
			j.set("nodelist", value)
		case "exclusive", "excl", "place":
			if name != "place" && value != "false" || strings.Contains(value, "excl") {
				j.options = append(j.options, "--exclusive")
			}
		default:
			j.skip("-l " + item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// chunks reads "2:ncpus=8:mpiprocs=4:mem=4gb" or "2:ppn=4". Each chunk gets a node of its own.
func (j *job) chunks(text string) error {
	if strings.Contains(text, "+") {
		return errors.New("chunks of several kinds have no equivalent")
	}
	counts := map[string]int{"nodes": 1, "ncpus": 0, "mpiprocs": 0, "ppn": 0, "ompthreads": 0}
	for i, part := range strings.Split(text, ":") {
		name, value, hasValue := strings.Cut(part, "=")
		if _, err := strconv.Atoi(name); i == 0 && err == nil {
			name, value = "nodes", name
		} else if i == 0 && !hasValue {
			name, value = "host", name
		}
		if _, isCount := counts[name]; !isCount {
			if err := resources(j, []string{name + "=" + value}); err != nil {
				return err
			}
		} else if counts[name], _ = strconv.Atoi(value); counts[name] < 1 {
			return fmt.Errorf("%.40q is not a count", part)
		}
	}
	tasks := cmp.Or(counts["mpiprocs"], counts["ppn"], 1)
	j.set("nodes", strconv.Itoa(counts["nodes"]))
	j.set("ntasks-per-node", strconv.Itoa(tasks))
	j.set("cpus-per-task", strconv.Itoa(max((counts["ncpus"]+tasks-1)/tasks, counts["ompthreads"], 1)))
	return nil
}

// size turns "4gb" into "4G", and a number of bytes into kibibytes.
func size(text string) string {
	plain := strings.TrimSuffix(strings.ToUpper(text), "B")
	if bytes, err := strconv.ParseInt(plain, 10, 64); err == nil {
		return fmt.Sprint((bytes+1023)/1024, "K")
	}
	return plain
}
