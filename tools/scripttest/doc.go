// Package scripttest tests Sluice as its users meet it. Each testdata/*.txt is one user story,
// named topic first, in the language of github.com/rogpeppe/go-internal/testscript. Run one with
//
//	go test ./tools/scripttest -run Scripts/sbatch_array_throttle
//
// Each script has a cluster of its own, whose commands are on PATH and whose state folder is
// $STATE. By default it has the nodes n1 to n4 with 4 CPUs each, the partitions main and short, and
// job ids from 1 (internal/clustertest/slurm.conf). Files in the script change that:
//
//	-- slurm.conf --   is the cluster's configuration
//	-- clickhouse --   (empty) starts ClickHouse, for sacct
//	-- no-cluster --   (empty) starts nothing; sluice and sluiced are still on PATH
//	-- nvml/FILE --    puts a stand-in for NVIDIA's driver on every node (see agent/gpu/gputest)
//	-- sbin/NAME --    is a program on the PATH of the daemon
//	-- hooks/NAME --   is a site's program. In it, slurm.conf and *.lua, $WORK and $REPO are filled in
//
// Beside testscript's own commands there are:
//
//	submit VAR ARG...          run sbatch and put the job's id in $VAR
//	capture VAR COMMAND...     put a command's output, trimmed, in $VAR
//	await REGEXP COMMAND...    repeat a command until it succeeds with output that matches
//	! await REGEXP COMMAND...  the same, until its output does not match
//	await-state JOB STATE      wait until squeue shows the job, or all of its tasks, in that state
//	crash                      kill -9 the services
//	down                       run sluiced down
//	up                         start the cluster again
//
// The program "as-user NAME COMMAND..." runs a command as another user, such as nobody or daemon.
// It needs root, so a script that uses it starts with
//
//	[!root] skip 'needs root'
//
// The other conditions are [cgroups], if they are writable, [mounts], for root that may mount,
// [ebpf], for root that may load programs, and [two-cpus].
package scripttest
