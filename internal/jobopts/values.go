package jobopts

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// setter is an option's Set.
type setter = func(value string) error

func text(field *api.Value) setter {
	return func(value string) error { *field = api.Value(value); return nil }
}

// checked stores a value that is valid. The cluster parses it again, but an error from here comes
// sooner, and with the exit status that Slurm gives.
func checked[T ~string](field *T, option string, valid func(string) bool) setter {
	return func(value string) error {
		if !valid(value) {
			return jobspec.Invalid(option)
		}
		*field = T(value)
		return nil
	}
}

func parses[T any](parse func(string) (T, bool)) func(string) bool {
	return func(value string) bool { _, ok := parse(value); return ok }
}

func isSize(value string) bool  { _, err := memsize.Parse(value); return err == nil }
func isLimit(value string) bool { _, err := timespec.ParseLimit(value); return err == nil }

func count(field *int, option string) setter {
	return func(value string) error {
		number, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
		if err != nil || number < 1 {
			return &NumberError{Option: option, Value: value}
		}
		*field = int(number)
		return nil
	}
}

func (o *Options) moment(at *time.Time, field *api.Value, option string) setter {
	return func(value string) (err error) {
		if *at, err = timespec.ParseMoment(value, o.Now); err != nil {
			return jobspec.Invalid(option)
		}
		*field = jobspec.Moment(*at)
		return nil
	}
}

func (o *Options) setNodes(value string) error {
	if _, _, refusal := jobspec.ParseNodes(value); refusal != nil {
		return refusal
	}
	o.Request.Nodes = api.Value(value)
	return nil
}

// addMailType keeps the events named earlier, as Slurm does, since scripts often give each a line. NONE drops them.
func (o *Options) addMailType(value string) error {
	events, ok := jobspec.ParseMailType(value)
	if !ok {
		return jobspec.Invalid("mail-type")
	}
	if events != "" {
		events, _ = jobspec.ParseMailType(o.Request.MailType + "," + events)
	}
	o.Request.MailType = events
	return nil
}

func (o *Options) setOvercommit(string) error {
	o.Warn("--overcommit only reaches the job's steps: the job still gets CPUs for every task")
	o.setStepEnv("SLURM_OVERCOMMIT", "1")
	return nil
}

func (o *Options) setExclusive(value string) error {
	o.Request.Exclusive = true
	switch scope := strings.ToLower(value); scope {
	case "", "exclusive", "1", "yes":
	case "oversubscribe":
		o.Request.Exclusive = false
	case "user", "mcs", "topo":
		o.Warn("--exclusive=%s is taken as --exclusive: the job gets whole nodes", scope)
	default:
		return jobspec.Invalid("exclusive")
	}
	return nil
}

func (o *Options) setNice(value string) error {
	if value == "" {
		o.Request.Nice = jobspec.DefaultNice
		return nil
	}
	nice, err := strconv.Atoi(value)
	if err != nil || nice < -jobspec.MaxNice || nice > jobspec.MaxNice {
		return fmt.Errorf("Invalid --nice value, out of range (+/- %d)", jobspec.MaxNice)
	}
	o.Request.Nice = nice
	return nil
}

func (o *Options) setPriority(value string) error {
	priority, ok := jobspec.ParsePriority(value)
	switch {
	case strings.HasPrefix(value, "-"):
		return errors.New("Priority must be >= 0")
	case !ok:
		return jobspec.Invalid("priority")
	case priority == 0:
		o.Request.Hold, o.Request.Priority = true, ""
	default:
		o.Request.Priority = api.Value(value)
	}
	return nil
}

func hosts(field *string, option string) setter {
	return func(value string) error {
		if strings.Contains(value, "/") {
			return hostFile(field, option)(value)
		}
		if *field = value; !strings.Contains(value, "*") {
			return nil
		}
		names, err := hostlist.ExpandRepeats(value)
		*field = hostlist.Fold(names)
		return err
	}
}

// hostSet is hosts for an option in which order and repeats mean nothing.
func hostSet(field *string, option string) setter {
	return func(value string) error {
		if err := hosts(field, option)(value); err != nil || *field == value {
			return err
		}
		names, err := hostlist.Expand(*field)
		*field = hostlist.FoldSorted(names)
		return err
	}
}

func hostFile(field *string, option string) setter {
	return func(path string) error {
		hosts, err := hostlist.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%w\nInvalid --%s node file", err, option)
		}
		if len(hosts) == 0 {
			return fmt.Errorf("%s names no nodes\nInvalid --%s node file", path, option)
		}
		*field = hostlist.Fold(hosts)
		return nil
	}
}

func (o *Options) setStepEnv(name, value string) {
	if o.StepEnv == nil {
		o.StepEnv = map[string]string{}
	}
	o.StepEnv[name] = value
}

func (o *Options) stepCount(name, option string) setter {
	return func(value string) error {
		var number int
		err := count(&number, option)(value)
		o.setStepEnv(name, strconv.Itoa(number))
		return err
	}
}

func (o *Options) setDistribution(value string) error {
	if size, isPlane := strings.CutPrefix(strings.ToLower(value), "plane="); isPlane {
		o.setStepEnv("SLURM_DISTRIBUTION", "plane")
		return o.stepCount("SLURM_DIST_PLANESIZE", "distribution")(size)
	}
	known := []string{"*", "block", "cyclic", "fcyclic", "arbitrary", "pack", "nopack"}
	for word := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(value), ",", ":"), ":") {
		if !slices.Contains(known, word) {
			return jobspec.Invalid("distribution")
		}
	}
	delete(o.StepEnv, "SLURM_DIST_PLANESIZE")
	o.setStepEnv("SLURM_DISTRIBUTION", value)
	return nil
}

func (o *Options) setHint(value string) error {
	known := []string{"compute_bound", "memory_bound", "multithread", "nomultithread"}
	for hint := range strings.SplitSeq(strings.ToLower(value), ",") {
		if !slices.Contains(known, hint) {
			return fmt.Errorf("unrecognized --hint argument %q, expected one of %s", hint, strings.Join(known, ", "))
		}
	}
	o.setStepEnv("SLURM_HINT", value)
	return nil
}

func (o *Options) setMemBind(value string) error {
	known := []string{"q", "quiet", "v", "verbose", "p", "prefer", "no", "none", "rank", "local", "sort", "nosort"}
	for word := range strings.SplitSeq(strings.ToLower(value), ",") {
		if strings.HasPrefix(word, "map_mem") || strings.HasPrefix(word, "mask_mem") {
			break // Its own list follows.
		}
		if !slices.Contains(known, word) {
			return fmt.Errorf("unrecognized --mem-bind argument %q", word)
		}
	}
	o.setStepEnv("SLURM_MEM_BIND", value)
	return nil
}

// OpenMode returns a Set for --open-mode.
func OpenMode(field *string) func(string) error {
	return func(value string) error {
		var ok bool
		if *field, ok = jobspec.ParseOpenMode(value); !ok {
			return jobspec.Invalid("open-mode")
		}
		return nil
	}
}
