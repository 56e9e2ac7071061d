package slurmconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/placement"
)

// FuzzLoad puts a text in slurm.conf and another in one of the files beside it.
func FuzzLoad(f *testing.F) {
	const site = "ClusterName=a\r\nGresTypes=gpu\nLicenses=cad:2\nNodeName=DEFAULT CPUs=4 RealMemory=1000 # x\nNodeName=n[01-04],m Gres=gpu:a:2 \\\n Features=f,g\n" +
		"NodeSet=s Feature=f\nDownNodes=m State=DRAIN Reason=\"a b\"\nPartitionName=p Nodes=s,m Default=YES MaxTime=1-2:3 DefMemPerCPU=10\n"
	beside := []string{gresFile, cgroupFile, jobContainerFile, ociFile}
	f.Add(site, uint8(0), "NodeName=n[01-04],m Name=gpu Type=a File=/dev/g[0-1]")
	f.Add(site+"TaskPlugin=task/cgroup,task/affinity\nSchedulerParameters=bf_window=10,max_array_tasks=5", uint8(1), "ConstrainRAMSpace=yes\nAllowedRAMSpace=101.5")
	f.Add(site+"JobContainerType=job_container/tmpfs\nPrologFlags=contain", uint8(2), "BasePath=/var/x Dirs=/tmp")
	f.Add("\ufeffNodeName=n Sockets=2 CoresPerSocket=3 ThreadsPerCore=2 Port=[1-1]", uint8(3), `RunTimeRun="runc run %n"`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, which uint8, other string) {
		if strings.Contains(strings.ToLower(text+other), "include") {
			t.Skip("it could read any file of this machine")
		}
		path, otherPath := filepath.Join(dir, "slurm.conf"), filepath.Join(dir, beside[int(which)%len(beside)])
		for name, content := range map[string]string{path: text, otherPath: other} {
			if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		defer os.Remove(otherPath) //nolint:errcheck // It has just been written.
		config, _, err := Load(path)
		if err != nil {
			return
		}
		indexed := placement.NewSite(config)
		for i, node := range config.Nodes {
			if index, _ := indexed.NodeIndex(node.Name); index != i || node.CPUs < 1 || indexed.Capacity(i).Mem < 0 {
				t.Fatalf("this node was accepted: %+v", node)
			}
		}
	})
}
