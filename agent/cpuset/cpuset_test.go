package cpuset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cpubind"
)

// machine has two sockets of two cores. As on x86, a core's threads are n and n+4.
func machine() (s Set) {
	for id := range 8 {
		s = append(s, CPU{ID: id, Core: id % 4, Socket: id % 4 / 2, Domain: id % 4 / 2})
	}
	slices.SortFunc(s, byPlace)
	return s
}

func TestDetect(t *testing.T) {
	if got := Detect(); len(got) != runtime.NumCPU() || !slices.IsSortedFunc(got, byPlace) {
		t.Errorf("got %+v on %d CPUs", got, runtime.NumCPU())
	}
}

func TestPick(t *testing.T) {
	for _, c := range []struct {
		name string
		n    int
		load map[int]int
		want string
	}{
		{"a whole core", 2, nil, "0,4"},
		{"the fullest socket that fits", 2, map[int]int{2: 1, 6: 1}, "3,7"},
		{"one socket before two", 3, map[int]int{0: 1, 4: 1}, "2,6,3"},
		{"the least loaded when too few are free", 7, map[int]int{0: 2, 4: 1}, "4,1,5,2,6,3,7"},
		{"all of a machine that is too small", 64, nil, "0,4,1,5,2,6,3,7"},
	} {
		if got := machine().Pick(c.n, c.load).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestJobsThatFitShareNoCPU(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	load, free := map[int]int{}, 8
	var jobs []Set
	for range 2000 {
		if n := 1 + random.IntN(5); n <= free {
			job := machine().Pick(n, load)
			for _, cpu := range job {
				if load[cpu.ID]++; load[cpu.ID] > 1 || len(job) != n {
					t.Fatalf("%d CPUs beside %v gave %v", n, jobs, job)
				}
			}
			jobs, free = append(jobs, job), free-n
			continue
		}
		i := random.IntN(len(jobs))
		for _, cpu := range jobs[i] {
			load[cpu.ID]--
			free++
		}
		jobs = slices.Delete(jobs, i, i+1)
	}
}

func TestBind(t *testing.T) {
	all, socket := machine(), machine()[:4]
	for _, c := range []struct {
		bind string
		step Step
		want string
	}{
		{"", Step{CPUs: socket, Tasks: 4}, "0x1 0x10 0x2 0x20"},
		{"", Step{CPUs: socket, Tasks: 2}, "0x11 0x22"},
		{"", Step{CPUs: socket, Tasks: 3}, "0x33 0x33 0x33"},
		{"", Step{CPUs: all, Tasks: 2, CPUsPerTask: 4}, "0x33 0xCC"},
		{"none", Step{CPUs: socket, Tasks: 2}, "0x33 0x33"},
		{"cores", Step{CPUs: socket, Tasks: 4}, "0x11 0x11 0x22 0x22"},
		{"sockets", Step{CPUs: all, Tasks: 2}, "0x33 0xCC"},
		{"threads", Step{CPUs: socket[:2], Tasks: 3}, "0x1 0x10 0x1"},
		{"threads", Step{CPUs: socket, Tasks: 2, CPUsPerTask: math.MaxInt}, "0x33 0x33"},
		{"map_cpu:5,0", Step{CPUs: socket, Tasks: 3}, "0x20 0x1 0x20"},
		{"mask_cpu:0xf", Step{CPUs: socket, Tasks: 1}, "0x3"},
		{"map_ldom:1", Step{CPUs: all, Tasks: 1}, "0xCC"},
		{"map_cpu:9", Step{CPUs: all, Tasks: 1, Whole: true}, "0x10"},
		{"map_cpu:0", Step{Tasks: 1, Whole: true}, "CPU binding outside of job step allocation, allocated CPUs are: 0x0"},
		{"map_cpu:2", Step{CPUs: socket, Tasks: 1}, "CPU binding outside of job step allocation, allocated CPUs are: 0x33"},
	} {
		binding, _ := cpubind.Parse(c.bind)
		sets, err := c.step.Bind(binding)
		var got []string
		for _, set := range sets {
			got = append(got, set.Mask())
		}
		if err != nil {
			got = append(got, fmt.Sprint(err))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q for %d tasks on %s: got %v, want %s", c.bind, c.step.Tasks, c.step.CPUs, got, c.want)
		}
	}
}
