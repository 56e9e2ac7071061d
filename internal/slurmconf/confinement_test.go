package slurmconf

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestConfinementIsReadFromFourFiles(t *testing.T) {
	cfg, findings, err := load(t, map[string]string{
		"slurm.conf": "NodeName=n[1-3]\nTaskPlugin=affinity,task/cgroup TaskPluginParam=Cores,Verbose\n" +
			"JobAcctGatherType=jobacct_gather/cgroup JobContainerType=job_container/tmpfs",
		cgroupFile: "\uFEFFconstraincores = yes\r\nConstrainRAMSpace=yes # why not\r\nAllowedRAMSpace=101.5\r\n" +
			"CgroupAutomount=yes\r\nConstrainDevices=yes\r\nCgroupPlugin=cgroup/v2",
		jobContainerFile: "NodeName=n2 Dirs=/var/tmp/\nAutoBasePath=true\nBasePath=/scratch/%n\nNodeName=n3 BasePath=none",
		ociFile:          "RunTimeRun=\"crun run -b %b %n.%j\"\nCreateEnvFile=true",
	})
	if err != nil {
		t.Fatal(err)
	}
	usual := []string{"/tmp", "/dev/shm"}
	expect(t, cfg.Confinement, &api.Confinement{
		Track: true, Account: true, Affinity: true, Cores: true, Devices: true, Bind: "cores", BindVerbose: true, CgroupVersion: 2,
		Memory: &api.MemoryRules{ConstrainRAM: true, AllowedRAM: 101.5, MaxRAM: 100, MaxSwap: 100, MinRAM: 30},
		PrivateDirs: []api.PrivateDirs{
			{BasePath: "/scratch/%n", AutoBasePath: true, Dirs: usual},
			{Nodes: "n2", BasePath: "/scratch/%n", AutoBasePath: true, Dirs: []string{"/var/tmp"}},
			{Nodes: "n3", AutoBasePath: true, Dirs: usual},
		},
		OCI: &api.OCIRuntime{Run: "crun run -b %b %n.%j", EnvFile: "null", MountSpoolDir: "/dev/sluice"},
	})
	expect(t, Unsupported(findings), nil)
}

func TestOtherFilesCountOnlyIfSlurmConfAsks(t *testing.T) {
	cfg, _, err := load(t, map[string]string{
		"slurm.conf": "NodeName=n1\nProctrackType=proctrack/pgid",
		cgroupFile:   "ConstrainCores=yes\nConstrainRAMSpace=yes", jobContainerFile: "BasePath=/scratch",
	})
	if err != nil || cfg.Confinement != nil {
		t.Errorf("got %+v, %v; want no confinement", cfg.Confinement, err)
	}
	expect(t, ForMachine("box", api.Machine{}).Confinement, &api.Confinement{Track: true})
}

func TestBadConfinementIsNamed(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{cgroupFile, "\nConstrainRamSpaces=yes", `cgroup.conf:2: unknown key "ConstrainRamSpaces"`},
		{cgroupFile, "AllowedRAMSpace=NaN", "AllowedRAMSpace: expected a percentage"},
		{jobContainerFile, "BasePath=scratch", "BasePath: expected an absolute path"},
		{jobContainerFile, "Dirs=/tmp,/tmp/a", `"/tmp" and "/tmp/a" overlap`},
		{ociFile, `RunTimeRun="run %z"`, "RunTimeRun: % must be followed by"},
		{ociFile, "RunTimeCreate=create", "needs RunTimeRun, or else"},
		{ociFile, "RunTimeRun=run\nEnvExclude=(", "EnvExclude: error parsing regexp"},
		{"slurm.conf", "NodeName=n1\nJobContainerType=job_container/tmpfs", "needs a BasePath in job_container.conf"},
		{"slurm.conf", "NodeName=n1\nBcastExclude=lib", `BcastExclude: expected "none" or absolute paths`},
	} {
		files := map[string]string{"slurm.conf": "NodeName=n1"}
		files[c.file] = c.text
		if _, _, err := load(t, files); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %v, want %q", c.file, c.text, err, c.want)
		}
	}
}

func TestBroadcastKeys(t *testing.T) {
	for text, want := range map[string]api.BroadcastConfig{
		"": {Exclude: []string{"/lib", "/usr/lib", "/lib64", "/usr/lib64"}},
		"BcastParameters=DestDir=/scratch/,Compression=lz4,send_libs BcastExclude=NONE": {DestDir: "/scratch", Compress: true, SendLibs: true},
		"SbcastParameters=Compression=none\nBcastExclude=/opt/":                         {Exclude: []string{"/opt"}},
	} {
		cfg, _, err := load(t, map[string]string{"slurm.conf": "NodeName=n1\n" + text})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, cfg.Broadcast, want)
	}
}
