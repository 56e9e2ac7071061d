package cgroup

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/agent/spawn/spawntest"
	"github.com/sluice-hpc/sluice/agent/sysfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onEachVersion gives a test a real group beneath this process's own, in each version that has the roles.
func onEachVersion(t *testing.T, roles Role, test func(*testing.T, Group)) {
	for _, version := range []int{1, 2} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			root, err := Open(fmt.Sprint("sluice-test-", os.Getpid()), Options{Roles: roles | Track, Version: version})
			t.Cleanup(func() { check(t, Destroy(root.Dirs(), time.Minute)) })
			if err != nil {
				t.Skipf("needs writable cgroups: %v", err)
			}
			test(t, child(t, root, "job"))
		})
	}
}

func child(t *testing.T, parent Group, name string) Group {
	t.Helper()
	g, err := parent.Child(name)
	check(t, err)
	return g
}

func TestADaemonIsTrackedAndKilled(t *testing.T) {
	onEachVersion(t, Track, func(t *testing.T, job Group) {
		pid := spawntest.Start(t, child(t, job, "step").Join, `env -i setsid sleep 300 & echo $!`).Finish()
		if got := fmt.Sprint(job.Processes()); got != "["+pid+"]" {
			t.Errorf("got %s, want %s", got, pid)
		}
		if job.Remove() == nil {
			t.Error("a group was removed with a process in it")
		}
		check(t, job.Freeze(true))
		check(t, Destroy(job.Dirs(), time.Minute))
		if _, err := os.Stat(job.Dirs()[0]); !os.IsNotExist(err) {
			t.Errorf("the group is still there: %v", err)
		}
	})
}

func TestFreezing(t *testing.T) {
	onEachVersion(t, Track, func(t *testing.T, job Group) {
		shell := spawntest.Start(t, child(t, job, "step").Join, `trap 'echo woken; exit' USR1; echo ready; while :; do sleep 0.05; done`)
		spawntest.Await(t, "the trap", func() bool { return shell.Output() == "ready" })
		check(t, job.Freeze(true))
		spawntest.Await(t, "the freezer", func() bool {
			dir := job.Dirs()[0]
			return sysfile.Text(dir, "freezer.state") == "FROZEN" || total(sysfile.Text(dir, "cgroup.events"), "frozen") == 1
		})
		check(t, shell.Signal(unix.SIGUSR1))
		check(t, job.Freeze(false))
		if got := shell.Finish(); got != "ready\nwoken" {
			t.Errorf("got %q", got)
		}
	})
}

func TestAHogIsKilledAndItsNeighbourIsNot(t *testing.T) {
	onEachVersion(t, Memory, func(t *testing.T, job Group) {
		const limit = 32 << 20
		hog, neighbour := child(t, job, "hog"), child(t, job, "neighbour")
		check(t, hog.LimitMemory(MemoryLimit{RAM: limit, Soft: limit}))
		check(t, neighbour.LimitMemory(MemoryLimit{RAM: limit, Soft: limit}))
		spawntest.Start(t, neighbour.Join, `exec sleep 300`)
		if got := spawntest.Start(t, hog.Join, `dd if=/dev/zero of=/dev/null bs=100M count=1; echo $?`).Finish(); !strings.HasSuffix(got, "137") {
			t.Errorf("the hog printed %q", got)
		}
		if hog.OOMKills() != 1 || neighbour.OOMKills() != 0 || len(neighbour.Processes()) != 1 {
			t.Errorf("kills: %d and %d; the neighbour has %v", hog.OOMKills(), neighbour.OOMKills(), neighbour.Processes())
		}
		// v2 has no peak before Linux 5.19.
		if peak := hog.Usage().MaxRSSBytes; peak != 0 && (peak < limit*9/10 || peak > limit*11/10) {
			t.Errorf("the peak is %d under a limit of %d", peak, limit)
		}
	})
}

func TestATaskCannotLeaveItsCPUs(t *testing.T) {
	onEachVersion(t, Cores, func(t *testing.T, job Group) {
		cpus := cpuset.Detect()
		last := cpus[len(cpus)-1:]
		check(t, job.SetCPUs(last.String()))
		script := `taskset ` + cpus.Mask() + ` grep Cpus_allowed_list /proc/self/status`
		if got := spawntest.Start(t, child(t, job, "step").Join, script).Finish(); got != "Cpus_allowed_list:\t"+last.String() {
			t.Errorf("got %q, want CPU %s", got, last)
		}
	})
}

func TestCPUTimeAgreesWithWait(t *testing.T) {
	onEachVersion(t, CPUTime, func(t *testing.T, job Group) {
		ended, err := spawntest.Start(t, job.Join, `i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done`).Wait()
		check(t, err)
		usage, want := job.Usage(), (ended.UserTime() + ended.SystemTime()).Microseconds()
		if got := usage.UserMicros + usage.SystemMicros; got < want*8/10 || got > want*12/10 || usage.UserMicros < usage.SystemMicros {
			t.Errorf("got %+v, want %d µs in all", usage, want)
		}
	})
}

func TestDiskTrafficIsCounted(t *testing.T) {
	var folder unix.Stat_t
	if check(t, unix.Stat(t.TempDir(), &folder)); unix.Major(folder.Dev) == 0 {
		t.Skip("needs a TMPDIR on a block device")
	}
	onEachVersion(t, IO, func(t *testing.T, job Group) {
		const size = 4 << 20
		script := `dd if=/dev/zero of=f count=1 oflag=direct bs=N && dd if=f of=/dev/null iflag=direct bs=N`
		out := spawntest.Start(t, job.Join, strings.ReplaceAll(script, "N", strconv.Itoa(size))).Finish()
		usage := job.Usage()
		if _, isV1 := job.places[len(job.places)-1].version.(v1); isV1 && usage.WriteBytes == 0 {
			t.Skip("needs a disk that v1 counts, which newer kernels do only once it has a throttle")
		}
		if usage.ReadBytes < size || usage.WriteBytes < size || usage.WriteBytes > 2*size {
			t.Errorf("got %+v after\n%s", usage, out)
		}
	})
}

func TestOwnGroups(t *testing.T) {
	const mountinfo = `24 1 8:1 / / rw - ext4 /dev/sda1 rw
30 24 0:26 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw
31 24 0:27 /box /sys/fs/cgroup/cpu\040time rw - cgroup cgroup rw,cpu,cpuacct
32 24 0:28 /other /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
33 24 0:29 / /sys/fs/cgroup/freezer rw - cgroup cgroup rw,freezer
`
	want := map[string]string{
		unified: "/sys/fs/cgroup/unified/a:b.service", "cpu": "/sys/fs/cgroup/cpu time/x", "cpuacct": "/sys/fs/cgroup/cpu time/x",
	}
	got := ownGroups(mountinfo, "3:freezer:/../outside\n2:memory:/box\n1:cpu,cpuacct:/box/x\n0::/a:b.service/"+daemonsName)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDestroyLeavesOtherFoldersAlone(t *testing.T) {
	dir := t.TempDir()
	check(t, Destroy([]string{dir}, 0))
	_, err := os.Stat(dir)
	check(t, err)
}
