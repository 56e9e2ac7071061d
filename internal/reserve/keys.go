package reserve

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// endless is how long a reservation without an end lasts, as in Slurm.
const endless = 365 * day

// flags are in the order in which Slurm lists them.
var flags = []string{
	api.Maint, api.Overlap, api.IgnoreJobs, api.Hourly, api.Daily, api.Weekday, api.Weekend, api.Weekly,
	api.SpecNodes, api.AnyNodes, api.PartNodes, api.UserDelete,
}

// KeyNames lists the keys that Define takes.
func KeyNames() []string {
	return []string{
		"Accounts", "Comment", "CoreCnt", "Duration", "EndTime", "Features", "Flags", "Groups", "Licenses", "NodeCnt", "Nodes",
		"PartitionName", "StartTime", "TRES", "Users",
	}
}

// apply takes one setting. A sign after its name adds to what is there, or takes from it.
func (d *draft) apply(name, value string) *api.Error {
	key := strings.TrimRight(name, "+-")
	sign, ok := name[len(key):], true
	if len(value) > maxValueBytes {
		return api.Errorf(api.CodeTooLarge, "%.40s may have at most %d bytes", key, maxValueBytes)
	}
	switch strings.ToLower(key) + sign {
	case "accounts", "accounts+", "accounts-":
		d.Accounts, ok = edited(d.Accounts, sign, strings.ToLower(value))
	case "users", "users+", "users-":
		d.Users, ok = edited(d.Users, sign, value)
	case "groups", "groups+", "groups-":
		d.Groups, ok = edited(d.Groups, sign, value)
	case "flags", "flags+", "flags-":
		return d.setFlags(sign, value)
	case "nodes", "nodes+", "nodes-":
		return d.setNodes(sign, value)
	case "duration", "duration+", "duration-":
		ok = d.setDuration(sign, value)
	case "starttime":
		d.StartTime, ok = d.moment(value)
	case "endtime":
		d.duration = 0
		d.EndTime, ok = d.moment(value)
	case "comment":
		d.Comment = value
	case "features":
		d.Features, d.choose = value, true
	case "partitionname":
		d.Partition, d.choose = value, true
	case "nodecnt":
		d.nodeCount, ok = d.count(value)
	case "corecnt":
		for item := range strings.SplitSeq(value, ",") {
			cores, valid := d.count(item)
			d.cores, ok = append(d.cores, cores), ok && valid
		}
	case "licenses":
		d.Licenses = nil
		for _, item := range split(value) {
			license, count, _ := strings.Cut(item, ":")
			ok = d.addLicense(license, cmp.Or(count, "1")) && ok
		}
	case "tres":
		ok = d.setTRES(value)
	default:
		return api.Errorf(api.CodeUnsupported, "A reservation does not take %.40s", name)
	}
	if !ok {
		return api.Errorf(api.CodeInvalidOption, "Invalid %s value: %.40s", key, value)
	}
	return nil
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// edited fails for a list that would both allow and deny.
func edited(list []string, sign, value string) ([]string, bool) {
	items := split(value)
	kept := slices.DeleteFunc(slices.Clone(list), func(item string) bool {
		return sign == "" || slices.Contains(items, item) || slices.Contains(items, strings.TrimPrefix(item, "-"))
	})
	if sign != "-" {
		kept = append(kept, items...)
	}
	return kept, !slices.ContainsFunc(kept, func(item string) bool { return (item[0] == '-') != (kept[0][0] == '-') })
}

func (d *draft) count(text string) (int, bool) {
	n, err := strconv.ParseInt(text, 10, 24)
	d.choose = true
	return int(n), err == nil && n > 0
}

func (d *draft) addLicense(name, count string) bool {
	n, err := strconv.ParseInt(count, 10, 32)
	d.Licenses = append(slices.DeleteFunc(slices.Clone(d.Licenses), func(l api.License) bool { return l.Name == name }), api.License{Name: name, Count: int(n)})
	return err == nil && n > 0
}

func (d *draft) setTRES(list string) (ok bool) {
	for _, item := range split(list) {
		typed, count, _ := strings.Cut(item, "=")
		switch name := strings.ToLower(typed); {
		case name == "cpu":
			d.cpus, ok = d.count(count)
		case name == "node":
			d.nodeCount, ok = d.count(count)
		case strings.HasPrefix(name, tres.LicensePrefix):
			_, license, _ := strings.Cut(typed, "/")
			ok = d.addLicense(license, count)
		case strings.HasPrefix(name, tres.GresPrefix):
			_, ok = d.count(count)
			d.gres = append(d.gres, name[len(tres.GresPrefix):]+":"+count)
		default:
			ok = false
		}
		if !ok {
			break
		}
	}
	return ok
}

func (d *draft) moment(text string) (int64, bool) {
	unix, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		moment, err := timespec.ParseMoment(text, d.Now)
		if unix = moment.Unix(); err != nil {
			return 0, false
		}
	}
	return unix, unix > 0 && unix < math.MaxUint32
}

func (d *draft) setDuration(sign, text string) bool {
	minutes, err := timespec.ParseLimit(text)
	seconds := int64(minutes) * 60
	switch {
	case minutes == api.Unlimited:
		d.duration = endless
	case sign == "+":
		d.duration += seconds
	case sign == "-":
		d.duration -= seconds
	default:
		d.duration = seconds
	}
	return err == nil && d.duration > 0
}

// setFlags adds to the flags unless told to take away, as Slurm does.
func (d *draft) setFlags(sign, list string) *api.Error {
	for _, item := range split(strings.ToUpper(list)) {
		name := strings.TrimLeft(item, "+-")
		switch name {
		case "MAINTENANCE":
			name = api.Maint
		case "LICENSE_ONLY":
			name = api.AnyNodes
		case "STATIC_ALLOC", "STATIC":
			continue // Nodes are never replaced.
		}
		if !slices.Contains(flags, name) {
			return api.Errorf(api.CodeUnsupported, "The reservation flag %.40s is not supported; these are: %s", name, strings.Join(flags, ", "))
		}
		d.setFlag(name, sign != "-" && item[0] != '-')
	}
	return nil
}

func (d *draft) setNodes(sign, list string) *api.Error {
	d.choose = true
	if strings.EqualFold(list, allNodes) && sign == "" {
		d.named = allNodes
		return nil
	}
	names, err := hostlist.Expand(list)
	if err != nil || slices.ContainsFunc(names, func(name string) bool { _, known := d.Site.NodeIndex(name); return !known }) {
		return api.ErrInvalidNode
	}
	had, _ := hostlist.Expand(d.Nodes) // It was made here.
	switch sign {
	case "+":
		names = append(had, names...)
	case "-":
		names = slices.DeleteFunc(had, func(name string) bool { return slices.Contains(names, name) })
	}
	d.partsLost = d.partsLost || sign != "" && len(d.Shares) > 0
	d.named, d.Nodes, d.Shares = d.hostlistOf(names), "", nil
	return nil
}

// hostlistOf folds names in the order of the configuration.
func (d *draft) hostlistOf(names []string) string {
	index := func(name string) int { i, _ := d.Site.NodeIndex(name); return i }
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(index(a), index(b)) })
	return hostlist.Fold(slices.Compact(names))
}
