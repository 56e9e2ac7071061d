package sstat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// row is a step, or one node's part of it.
type row struct {
	id    string
	sizes memsize.Style
	nodes []string
	// tasks are those that still run.
	tasks   []task
	metered describe.Metered
}

type task struct {
	stepio.TaskStat
	node string
}

func (r *row) add(node string, tasks []stepio.TaskStat) {
	r.nodes = append(r.nodes, node)
	for _, stat := range tasks {
		if len(stat.PIDs) > 0 {
			r.tasks = append(r.tasks, task{stat, node})
		}
	}
}

func (r *row) pids() string {
	var words []string
	for _, t := range r.tasks {
		for _, pid := range t.PIDs {
			words = append(words, strconv.Itoa(pid))
		}
	}
	return strings.Join(words, ",")
}

// resource is something that tasks use. For memory, now and peak differ.
type resource struct {
	tres      string
	now, peak func(task) int64
	format    func(sizes memsize.Style, amount int64) string
}

func counter(tres string, value func(task) int64, format func(memsize.Style, int64) string) resource {
	return resource{tres, value, value, format}
}

func formatCPU(_ memsize.Style, micros int64) string { return timespec.Long(micros / 1e6) }

func formatCount(_ memsize.Style, n int64) string { return strconv.FormatInt(n, 10) }

// formatMemory drops the part of a kibibyte that an average may have.
func formatMemory(sizes memsize.Style, bytes int64) string {
	return sizes.Format(float64(bytes>>10<<10), memsize.Bytes)
}

// summary tells one thing about a resource, for a row that has tasks.
type summary func(*row, resource) string

func (r *row) sum(of resource) (sum int64) {
	for _, t := range r.tasks {
		sum += of.now(t)
	}
	return sum
}

func total(r *row, of resource) string { return of.format(r.sizes, r.sum(of)) }

func average(r *row, of resource) string { return of.format(r.sizes, r.sum(of)/int64(len(r.tasks))) }

// extreme is the sign of the peak that is wanted. Of equal tasks it picks the lowest rank.
type extreme int

const (
	least extreme = -1
	most  extreme = 1
)

func (e extreme) pick(r *row, of resource) task {
	return slices.MaxFunc(r.tasks, func(a, b task) int { return cmp.Or(int(e)*cmp.Compare(of.peak(a), of.peak(b)), b.Rank-a.Rank) })
}

func (e extreme) value(r *row, of resource) string { return of.format(r.sizes, of.peak(e.pick(r, of))) }
func (e extreme) node(r *row, of resource) string  { return e.pick(r, of).node }
func (e extreme) rank(r *row, of resource) string  { return strconv.Itoa(e.pick(r, of).Rank) }

// of makes a column's value: the summary of one resource.
func (s summary) of(one resource) func(*row) string {
	return func(r *row) string {
		if len(r.tasks) == 0 {
			return ""
		}
		return s(r, one)
	}
}

// ofEach makes a list such as "cpu=00:00:01,mem=4K".
func (s summary) ofEach(resources []resource) func(*row) string {
	return func(r *row) string {
		var items []string
		for i := 0; i < len(resources) && len(r.tasks) > 0; i++ {
			items = append(items, resources[i].tres+"="+s(r, resources[i]))
		}
		return strings.Join(items, ",")
	}
}
