package confine

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/agent/cgroup"
	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/agent/spawn/spawntest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

func TestMemoryLimit(t *testing.T) {
	const mib, machine = 1 << 20, 1000 << 20
	for _, c := range []struct {
		name            string
		change          func(*api.MemoryRules)
		given           int64
		soft, ram, swap int64
	}{
		{"what was given", func(*api.MemoryRules) {}, 100, 100, 100, -1},
		{"the floor", func(*api.MemoryRules) {}, 1, 1, 30, -1},
		{"more than the machine has", func(*api.MemoryRules) {}, 5000, 1000, 1000, -1},
		{"nothing given", func(r *api.MemoryRules) { r.MaxRAM = 50 }, 0, 500, 500, -1},
		{"some slack", func(r *api.MemoryRules) { r.AllowedRAM = 150 }, 100, 100, 150, -1},
		{"no swap", func(r *api.MemoryRules) { r.ConstrainSwap = true }, 100, 100, 100, 0},
		{"some swap", func(r *api.MemoryRules) { r.ConstrainSwap, r.AllowedSwap = true, 50 }, 100, 100, 100, 50},
	} {
		rules := api.MemoryRules{ConstrainRAM: true, AllowedRAM: 100, MaxRAM: 100, MaxSwap: 100, MinRAM: 30}
		c.change(&rules)
		want := cgroup.MemoryLimit{Soft: c.soft * mib, RAM: c.ram * mib, Swap: max(c.swap*mib, -1)}
		if got := memoryLimit(&rules, c.given*mib, machine); got != want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, want)
		}
	}
}

func open(t *testing.T, dir string) *Warden {
	w := Open(dir, slog.New(slog.NewTextHandler(t.Output(), nil)))
	w.Spool = dir
	t.Cleanup(w.Close)
	return w
}

// holding orders jobs from 1 on, with the given CPUs and 40 MiB each.
func holding(config api.Confinement, cpus ...int) *Orders {
	orders := &Orders{Node: "n1", Config: &config}
	for i, n := range cpus {
		orders.Allocations = append(orders.Allocations, nodeapi.Allocation{RunID: job(i + 1), CPUs: n, Mem: 40})
	}
	return orders
}

func job(id int) nodeapi.RunID { return nodeapi.RunID{Job: uint64(id)} }

func follow(t *testing.T, w *Warden, orders *Orders) {
	t.Helper()
	if err := w.Follow(orders); err != nil {
		t.Skipf("needs more rights: %v", err)
	}
}

func admit(t *testing.T, w *Warden, id nodeapi.RunID, request Request) *Cell {
	t.Helper()
	c, err := w.Admit(id, request)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func start(t *testing.T, c *Cell, script string) *spawntest.Shell {
	t.Helper()
	return spawntest.Start(t, func(p *spawn.Plan) { c.Enter(p, 0) }, script)
}

func TestJobsAndStepsGetCPUsOfTheirOwn(t *testing.T) {
	w := open(t, t.TempDir())
	w.machine = nil
	for id := range 6 {
		w.machine = append(w.machine, cpuset.CPU{ID: id, Core: id})
	}
	follow(t, w, holding(api.Confinement{Affinity: true}, 2, 4, 64))
	expect := func(id nodeapi.RunID, request Request, want string) *Cell {
		t.Helper()
		c := admit(t, w, id, request)
		if got := c.cpus.String(); got != want {
			t.Errorf("%+v: got %s, want %s", id, got, want)
		}
		return c
	}
	expect(job(1), Request{}, "0,1")
	first := expect(job(2).ForStep(0), Request{CPUs: 2, Tasks: 2, Bind: "verbose"}, "2,3")
	expect(job(2).ForStep(1), Request{CPUs: 2, Tasks: 1}, "4,5")
	if got, want := first.BindingReport(5, 1), "cpu-bind=MASK - n1, task  5  1: mask 0x8 set\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	first.Close()
	expect(job(2).ForStep(2), Request{CPUs: 1, Tasks: 1}, "2")
	expect(job(3), Request{}, "0,1,2,3,4,5")

	for want, request := range map[string]Request{
		"outside of job step allocation": {CPUs: 1, Tasks: 1, Bind: "map_cpu:5"},
		"needs an oci.conf":              {Container: "/bundle"},
	} {
		if _, err := w.Admit(job(1).ForStep(0), request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAStepIsHeldToItsJobsMemory(t *testing.T) {
	w := open(t, t.TempDir())
	rules := &api.MemoryRules{ConstrainRAM: true, ConstrainSwap: true, AllowedRAM: 100, MaxRAM: 100}
	follow(t, w, holding(api.Confinement{Memory: rules}, 1))
	script, step := admit(t, w, job(1), Request{}), admit(t, w, job(1).ForStep(3), Request{Mem: 1000})
	start(t, step, `exec dd if=/dev/zero of=/dev/null bs=100M count=1`).Finish()
	var scriptEnd, stepEnd nodeapi.RunEnd
	if notice := step.Judge(&stepEnd); !stepEnd.OutOfMemory || !strings.HasPrefix(notice, "Detected 1 oom_kill event in StepId=1.3.") {
		t.Errorf("got %+v and %q", stepEnd, notice)
	}
	if notice := script.Judge(&scriptEnd); scriptEnd.OutOfMemory || notice != "" {
		t.Errorf("the script got %+v and %q", scriptEnd, notice)
	}
}

func TestTheNextWardenClearsUp(t *testing.T) {
	spawntest.NeedMounts(t)
	dir, base := t.TempDir(), t.TempDir()
	config := api.Confinement{Track: true, PrivateDirs: []api.PrivateDirs{{BasePath: base, Dirs: []string{"/dev/shm"}}}}
	first := open(t, dir)
	follow(t, first, holding(config, 1, 1))
	admit(t, first, job(2), Request{})
	printed := start(t, admit(t, first, job(1).ForStep(0), Request{}), `echo kept >/dev/shm/f; setsid sleep 300 & echo $!`).Finish()
	daemon, _ := strconv.Atoi(printed)
	if id, found := first.Owner(daemon); !found || id != job(1).ForStep(0) {
		t.Errorf("the owner of %q is %+v", printed, id)
	}

	next := open(t, dir)
	if left := first.root.Processes(); len(left) > 0 {
		t.Errorf("%v outlived their keeper", left)
	}
	follow(t, next, holding(config, 1))
	step := admit(t, next, job(1).ForStep(1), Request{})
	if got := start(t, step, `cat /dev/shm/f`).Finish(); got != "kept" {
		t.Errorf("got %q", got)
	}
	homes := func(want int) func() bool {
		return func() bool { found, _ := filepath.Glob(base + "/*"); return len(found) == want }
	}
	spawntest.Await(t, "the ended job's folders to go", homes(1))
	step.Close()
	follow(t, next, holding(config))
	spawntest.Await(t, "the other's to go", homes(0))
}

func TestWhatCannotBeHadIsSaidOnce(t *testing.T) {
	w := open(t, t.TempDir())
	// A controller is in one version or the other, so one of these must fail.
	for version := 1; version <= 2; version++ {
		orders := holding(api.Confinement{Account: true, CgroupVersion: version}, 1)
		if w.Follow(orders) == nil {
			continue
		}
		if err := w.Follow(orders); err != nil {
			t.Errorf("said again: %v", err)
		}
		if got := start(t, admit(t, w, job(1), Request{}), `echo $PPID`).Finish(); got != strconv.Itoa(os.Getpid()) {
			t.Errorf("a job printed %q", got)
		}
		return
	}
	t.Error("both versions have the memory controller")
}

func TestGPUsAreRenumberedOnlyWhereOthersAreHidden(t *testing.T) {
	w := open(t, t.TempDir())
	if _ = w.Follow(holding(api.Confinement{Devices: true}, 1, 1)); !w.root.Can(cgroup.Devices) {
		t.Skip("needs the right to keep a cgroup from devices")
	}
	for i, denied := range [][]string{{"/dev/full"}, nil} {
		second := GPU{Index: 1, Selector: "1", Variables: []string{EnvNvidia}}
		c := admit(t, w, job(i+1), Request{Devices: &Devices{GPUs: []GPU{second}, Denied: denied}})
		if got, want := strings.Join(c.WithGPUs(nil, 0), " "), EnvNvidia+"="+strconv.Itoa(i); got != want {
			t.Errorf("with %v denied: got %s, want %s", denied, got, want)
		}
		c.Close()
	}
}
