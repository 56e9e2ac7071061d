package deploy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

func TestABusyClusterIsBackedUpAndRestoredOnNewDisks(t *testing.T) {
	c := &cluster{site: &site{t: t, dir: clustertest.SharedDir(t), programs: clustertest.Programs(t)}}
	check(t, os.WriteFile(filepath.Join(c.dir, "slurm.conf"), []byte(conf+"SelectTypeParameters=CR_CPU\n"), 0o644))
	output(t, c.sluiced(fmt.Sprintf("init --out keys --bus %s,%s,%s", freeAddress(), freeAddress(), freeAddress())))
	c.issueCredentials(t)
	const cred = " --cred keys/server.cred"
	var lost []*part
	for index := 1; index <= 3; index++ {
		lost = append(lost, c.start(fmt.Sprintf("bus --index %d --state bus%[1]d", index)+cred))
	}
	services := c.start("serve all --conf slurm.conf" + cred)
	c.start("login --cred login.cred --state login")
	c.start("agent --cred n1.cred --state n1")
	c.awaitReady(t)

	submit := func(args ...string) string {
		return output(t, c.user("sbatch", append([]string{"--parsable", "--output=/dev/null"}, args...)...))
	}
	awaitState := func(id, want string) {
		t.Helper()
		await(t, "job "+id+" is "+want, func() bool { return output(t, c.user("squeue", "-h", "-tall", "-o%T", "-j", id)) == want })
	}
	gate := filepath.Join(c.dir, "gate")
	check(t, os.WriteFile(gate, nil, 0o644))
	long := submit("--wrap", "echo ran >>marks; while [ -e gate ]; do sleep 0.2; done")
	awaitState(long, "RUNNING")
	held := submit("--hold", "--wrap", "true")
	busy := submit("--array=1-40", "--wrap", "true")
	output(t, c.sluiced("backup site.backup"+cred))
	after := submit("--hold", "--wrap", "true")

	services.kill()
	for i, server := range lost {
		server.kill()
		check(t, os.RemoveAll(filepath.Join(c.dir, fmt.Sprint("bus", i+1))))
	}
	for _, server := range lost {
		server.restart(t)
	}
	output(t, c.sluiced("restore site.backup"+cred))
	services.restart(t)
	c.awaitReady(t)

	output(t, c.user("scontrol", "release", held))
	awaitState(held, "COMPLETED")
	check(t, os.Remove(gate))
	awaitState(long, "COMPLETED")
	if marks := must(os.ReadFile(filepath.Join(c.dir, "marks"))); string(marks) != "ran\n" {
		t.Errorf("the job that ran through the restore left the marks %q", marks)
	}
	if known := output(t, c.user("squeue", "-h", "-r", "-tall", "-o%F")) + "\n"; strings.Count(known, busy+"\n") != 40 || strings.Contains(known, after) {
		t.Errorf("with %s in the backup and %s after it, the queue has\n%s", busy, after, known)
	}
	if next := submit("--hold", "--wrap", "true"); len(next) <= len(after) {
		t.Errorf("after job %s was lost, the next is %s", after, next)
	}
}
