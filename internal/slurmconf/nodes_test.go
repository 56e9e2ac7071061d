package slurmconf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// The expected sizes are what Slurm's sinfo shows with "%c %z".
func TestNodeSizes(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                    "1 1:1:1",
		"CPUs=8":                              "8 8:1:1",
		"Procs=8 ThreadsPerCore=2":            "8 4:1:2",
		"CPUs=8 Sockets=2":                    "2 2:1:1",
		"CPUs=7 Sockets=2 CoresPerSocket=2":   "4 2:2:1",
		"CPUs=7 CoresPerSocket=2":             "2 1:2:1",
		"Boards=2":                            "2 2:1:1",
		"Boards=2 CPUs=8":                     "8 8:1:1",
		"Boards=2 Sockets=2 CoresPerSocket=2": "4 2:2:1",
		"Boards=2 SocketsPerBoard=2":          "4 4:1:1",
		"CPUs=4 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2": "4 2:2:2",
	} {
		n := mustParse(t, "NodeName=n "+keys).Nodes[0]
		expect(t, fmt.Sprintf("%s: %d %d:%d:%d", keys, n.CPUs, n.Sockets, n.CoresPerSocket, n.ThreadsPerCore), keys+": "+want)
	}
}

func TestNodeLines(t *testing.T) {
	cfg := mustParse(t, `DownNodes=n2 Reason=fan
NodeName=DEFAULT RealMemory=10 Weight=5
NodeName=n10 State=CLOUD
NodeName=default RealMemory=20
NodeName=n[1-2] NodeHostname=h NodeAddr=10.0.0.[1-2] Port=[7001-7002]
NodeName=a State=idle Weight=0`)
	var got []string
	for _, n := range cfg.Nodes {
		got = append(got, strings.TrimSpace(fmt.Sprintln(n.Name, n.Hostname, n.Addr, n.Port, n.RealMemory, n.Weight, n.State, n.Reason)))
	}
	expect(t, got, []string{"a a a 0 20 0", "n1 h 10.0.0.1 7001 20 5", "n2 h 10.0.0.2 7002 20 5 DOWN fan", "n10 n10 n10 0 10 5 CLOUD"})
}

func TestBadLines(t *testing.T) {
	for text, want := range map[string]string{
		"NodeName=n[1-3]\nNodeName=n[2-4]":               ":2: NodeName: n[2-3] is already defined",
		"NodeName=ALL":                                   "cannot name one",
		"NodeName=n[1-3] NodeAddr=a,b":                   "NodeAddr: 2 are given for 3 nodes",
		"NodeName=n Port=70000":                          "from 1 to 65535",
		"NodeName=n RealMemory=5 MemSpecLimit=5":         "leaves nothing",
		"NodeName=n Sockets=999 CoresPerSocket=999":      "more than 65535",
		"NodeName=n Gres=gpu:a:b:1":                      "expected NAME[:TYPE]",
		"NodeName=n KillWait=3":                          "KillWait belongs on a line of its own",
		"NodeName=a[1-99999]\nNodeName=b[1-99999]":       ":2: there are more than 131072 nodes",
		"NodeName=n Reason=\"open":                       "closing quote",
		"NodeName=n\nNodeSet=n":                          "the name n is taken",
		"NodeSet=s Nodes=n":                              "defines n",
		"DownNodes=n":                                    "defines n",
		"PartitionName=p\nPartitionName=p":               ":2: PartitionName: p is already defined at slurm.conf:1",
		"PartitionName=a,b":                              "is not a name",
		"PartitionName=p Alternate=q":                    "no partition q",
		"PartitionName=p MinNodes=3 MaxNodes=2":          "above MaxNodes",
		"PartitionName=p State=open":                     "expected one of UP, DOWN, DRAIN, INACTIVE",
		"PartitionName=p OverSubscribe=FORCE:many":       "expected a whole number",
		"SlurmdParameters=config_overrides=no":           "takes no value",
		"PreemptMode=REQUEU\nPriorityWeightAge=plenty\n": "did you mean REQUEUE?",
	} {
		_, err := Parse(text)
		expectError(t, err, want)
	}
}

func TestGres(t *testing.T) {
	const conf = "NodeName=g[1-2] Gres=gpu:a100:2,gpu:k80,bw:lustre:no_consume:4K"
	cfg, _, err := load(t, map[string]string{"slurm.conf": conf, "gres.conf": `AutoDetect=off
Name=gpu Type=k80 File=/dev/k
NodeName=g1,elsewhere Name=gpu Type=a100 File=/dev/a[0-1] Count=2 Cores=0-3 Flags=NVIDIA_GPU_ENV`})
	if err != nil {
		t.Fatal(err)
	}
	device := func(index int, file string) api.Device {
		return api.Device{Index: index, Files: []string{file}, Cores: []int{0, 1, 2, 3}}
	}
	expect(t, cfg.Nodes[0].AutoDetect, api.DetectOff)
	expect(t, cfg.Nodes[0].Gres, []api.Gres{
		{Name: "gpu", Type: "a100", Count: 2, Devices: []api.Device{device(1, "/dev/a0"), device(2, "/dev/a1")}, Flags: []string{"nvidia_gpu_env"}},
		{Name: "gpu", Type: "k80", Count: 1, Devices: []api.Device{{Files: []string{"/dev/k"}}}},
		{Name: "bw", Type: "lustre", Count: 4096, Flags: []string{"no_consume"}},
	})
	expect(t, cfg.Nodes[1].Gres[0], api.Gres{Name: "gpu", Type: "a100", Count: 2})

	for line, want := range map[string]string{
		"Name=gpu File=/dev/a[0-1] Count=3":          "gres.conf:1: Count: 3 does not match the 2 files",
		"File=/dev/a":                                "needs a Name",
		"Name=gpu File=/dev/a\nName=gpu File=/dev/a": "gres.conf:2: File: /dev/a is given twice for g1",
		"Name=gpu File=/dev/a Links=-1,x":            "expected a list of numbers",
		"Name=gpu Typ=x":                             "did you mean Type?",
		"Name=gpu Count=9999999P":                    "expected a count",
		"Name=gpu File=/dev/a[0-1024]":               "more than 1024 files",
	} {
		_, _, err := load(t, map[string]string{"slurm.conf": conf, "gres.conf": line})
		expectError(t, err, want)
	}
}

func TestSharesNameTheirGPUsByFile(t *testing.T) {
	cfg, _, err := load(t, map[string]string{"slurm.conf": "NodeName=g[1-2] Gres=gpu:2,shard:7", "gres.conf": "\ufeffNodeName=g2 AutoDetect=off DynamicMIG=no\r\n" +
		"Name=shard Count=5 File=/dev/b\r\nName=shard Count=2 File=/dev/a\r\nName=gpu File=/dev/a Links=-1,2\r\nName=gpu MultipleFiles=/dev/b,/dev/c\r\n" +
		"AutoDetect=nvml DynamicMIG=yes"})
	if err != nil {
		t.Fatal(err)
	}
	first, second := &cfg.Nodes[0], &cfg.Nodes[1]
	expect(t, first.Gres[0].Devices, []api.Device{{Files: []string{"/dev/a"}, Links: []int{-1, 2}}, {Index: 1, Files: []string{"/dev/b", "/dev/c"}}})
	expect(t, first.Gres[1].Devices, []api.Device{{Index: 1, Count: 5}, {Count: 2}})
	expect(t, []any{first.AutoDetect, first.DynamicMIG, second.AutoDetect, second.DynamicMIG}, []any{api.DetectAll, true, api.DetectOff, false})
}

func TestAnEmptyListOfFilesIsNoDevice(t *testing.T) {
	cfg, _, err := load(t, map[string]string{"slurm.conf": "NodeName=n1 Gres=gpu:1", "gres.conf": "Name=gpu MultipleFiles="})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, cfg.Nodes[0].Gres[0].Devices, nil)
}

func TestNodeSetsMayBeKeptUp(t *testing.T) {
	cfg := mustParse(t, threeKinds+"SuspendExcNodes=fast:2,c1,dynamic[1-2]")
	expect(t, cfg.Power.ExcludedNodes, []api.ExcludedNodes{{Nodes: "c4,g[1-2]", Count: 2}, {Nodes: "c1,dynamic[1-2]"}})
}
