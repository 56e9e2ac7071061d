package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const gresFile = "gres.conf"

// gresDraft is a line of gres.conf.
type gresDraft struct {
	api.Gres
	// nodes is nil on a line that is for every node.
	nodes []string
	// files has those of each device.
	files        [][]string
	cores, links []int
	autoDetect   string
	dynamicMIG   *bool
}

var gresKeys = sync.OnceValue(func() *table {
	flag := func(name, does string) key {
		return honoured(name, does, bare(func(t *target) { t.gres.Flags = append(t.gres.Flags, name) }))
	}
	detect := func(name, does, mode string) key {
		return honoured(name, does, bare(func(t *target) { t.gres.autoDetect = mode }))
	}
	return newTable(gresFile, []key{
		honoured("NodeName", "The nodes that the line is for", to(hostlist.Expand, func(t *target, v []string) { t.gres.nodes = v })),
		honoured("Name", "The resource, as in the node's Gres", to(identifier, func(t *target, v string) { t.gres.Name = v })),
		honoured("Type", "Its type, such as a GPU's model", to(identifier, func(t *target, v string) { t.gres.Type = v })),
		honoured("Count", "How many; for shards and MPS, how many on these files' GPUs together",
			to(gres.ParseCount, func(t *target, v int64) { t.gres.Count = v })),
		honoured("File", "One file for each device, such as `/dev/nvidia[0-3]`",
			to(hostlist.Expand, func(t *target, v []string) { t.gres.files = slices.Collect(slices.Chunk(v, 1)) })).formerly("Files"),
		honoured("MultipleFiles", "The files of one device", to(hostlist.Expand, func(t *target, v []string) {
			if len(v) > 0 {
				t.gres.files = [][]string{v}
			}
		})),
		honoured("Cores", "The cores near these devices, numbered socket by socket",
			to(coreList, func(t *target, v []int) { t.gres.cores = v })).formerly("CPUs"),
		honoured("Links", "The links from this device to each of the node's, with -1 for itself",
			to(linkList, func(t *target, v []int) { t.gres.links = v })).formerly("Link"),
		listOf("Flags",
			[]key{
				flag(api.GresCountOnly, "There is no hardware to look for"),
				flag(api.GresExplicit, "An exclusive job gets it only by asking"),
				flag(api.GresNvidiaEnv, "Set CUDA_VISIBLE_DEVICES"), flag(api.GresAMDEnv, "Set ROCR_VISIBLE_DEVICES"),
				flag(api.GresIntelEnv, "Set ZE_AFFINITY_MASK"), flag(api.GresOpenCLEnv, "Set GPU_DEVICE_ORDINAL"),
				flag(api.GresNoEnv, "Set none of the four"),
			},
			notNeeded("Any GPU may be shared, and each job's part comes from one", texts("one_sharing all_sharing"))),
		oneOf("AutoDetect",
			[]key{
				detect("nvml", "Give a node whose Gres names no GPU all that its agent finds", api.DetectAll),
				detect("nvidia", "The same", api.DetectAll), detect("rsmi", "The same", api.DetectAll),
				detect("off", "Go by these files alone", api.DetectOff),
			},
			unsupported("Only NVIDIA's and AMD's GPUs are found", texts("oneapi nrt"))),
		honoured("DynamicMIG", "Sluice's own: cut idle GPUs into [MIG instances](gpus.md#dynamic-mig), and make them whole, as jobs need",
			to(yesNo, func(t *target, v bool) { t.gres.dynamicMIG = &v })).byDefault("no"),
	})
})

func coreList(text string) ([]int, error) {
	items, err := hostlist.Expand("[" + strings.Trim(text, "[]") + "]")
	if err != nil {
		return nil, err
	}
	return linkList(strings.Join(items, ","))
}

func linkList(text string) (all []int, err error) {
	for _, item := range splitList(text) {
		number, err := strconv.Atoi(item)
		if err != nil || number < -1 {
			return nil, fmt.Errorf("expected a list of numbers, not %.40q", text)
		}
		all = append(all, number)
	}
	return all, nil
}

// nodeGres reads a node's list of NAME[:TYPE][:no_consume][:COUNT].
func nodeGres(text string) ([]api.Gres, error) {
	var all []api.Gres
	for _, item := range splitList(text) {
		fields := strings.Split(item, ":")
		own := api.Gres{Name: fields[0], Count: 1}
		if n, err := gres.ParseCount(fields[len(fields)-1]); err == nil && len(fields) > 1 {
			own.Count, fields = n, fields[:len(fields)-1]
		}
		if last := len(fields) - 1; last > 0 && strings.EqualFold(fields[last], "no_consume") {
			own.Flags, fields = []string{api.GresNoConsume}, fields[:last]
		}
		if len(fields) > 2 || slices.Contains(fields, "") {
			return nil, fmt.Errorf("expected NAME[:TYPE][:no_consume][:COUNT], not %.40q", item)
		}
		if len(fields) == 2 {
			own.Type = fields[1]
		}
		all = append(all, own)
	}
	return all, nil
}

// readGres adds devices and flags to the resources that slurm.conf gives each node. One gres.conf
// often serves several clusters, so lines for other nodes and resources are no error.
func (l *loader) readGres(lines [][]pair) {
	type located struct {
		gresDraft
		line []pair
	}
	var drafts []located
	for _, line := range lines {
		var into target
		before := len(l.problems)
		given := l.apply(gresKeys(), &into, line)
		if len(l.problems) > before {
			continue
		}
		if err := checkGres(&into.gres, given); err != nil {
			l.fail(line[0].at, err)
			continue
		}
		drafts = append(drafts, located{into.gres, line})
	}
	// Shards and MPS name their GPUs by file, and a line for some nodes overrides one for all.
	slices.SortStableFunc(drafts, func(a, b located) int { return a.turn() - b.turn() })
	for _, draft := range drafts {
		if err := l.addGres(&draft.gresDraft); err != nil {
			l.fail(draft.line[0].at, err)
		}
	}
}

func (d *gresDraft) shared() bool { return gres.Shared(strings.ToLower(d.Name)) }

func (d *gresDraft) turn() int {
	switch {
	case d.Name == "" && d.nodes == nil:
		return 0
	case d.shared():
		return 2
	}
	return 1
}

func checkGres(line *gresDraft, given map[string]string) error {
	switch {
	case line.Name == "" && given["AutoDetect"] == "" && given["DynamicMIG"] == "":
		return errors.New("the line needs a Name or AutoDetect")
	case given["File"] != "" && given["MultipleFiles"] != "":
		return errors.New("File and MultipleFiles exclude each other")
	case given["File"] != "" && given["Count"] != "" && !line.shared() && line.Count != int64(len(line.files)):
		return fmt.Errorf("Count: %d does not match the %d files", line.Count, len(line.files))
	}
	return nil
}

func (l *loader) addGres(line *gresDraft) error {
	names := line.nodes
	if names == nil {
		for i := range l.cfg.Nodes {
			names = append(names, l.cfg.Nodes[i].Name)
		}
	}
	for _, name := range names {
		if index, exists := l.nodeIndex[name]; exists {
			if err := line.applyTo(&l.cfg.Nodes[index]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *gresDraft) applyTo(node *api.NodeConfig) error {
	node.AutoDetect = cmp.Or(d.autoDetect, node.AutoDetect)
	if d.dynamicMIG != nil {
		node.DynamicMIG = *d.dynamicMIG
	}
	i := d.resourceIn(node)
	if i < 0 {
		return nil
	}
	own := &node.Gres[i]
	own.Flags = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Flags, d.Flags))))
	if len(own.Devices)+len(d.files) > gres.MaxDevices {
		return fmt.Errorf("File: %s has more than %d files for %s", node.Name, gres.MaxDevices, d.Name)
	}
	for place, files := range d.files {
		device := api.Device{Index: countDevices(node.Gres, d.Name), Files: files, Cores: d.cores, Links: d.links}
		switch gpu := gpuWithFile(node.Gres, files[0]); {
		case d.shared() && gpu == nil:
			return fmt.Errorf("File: %s is not one of the GPUs of %s", files[0], node.Name)
		case d.shared():
			all := int64(len(d.files))
			device = api.Device{Index: gpu.Index, Count: (cmp.Or(d.Count, own.Count) + int64(place)) / all}
		case strings.EqualFold(d.Name, api.GPU) && gpu != nil && slices.Equal(gpu.Files, files):
			return fmt.Errorf("File: %s is given twice for %s", files[0], node.Name)
		}
		own.Devices = append(slices.Clip(own.Devices), device)
	}
	return nil
}

// resourceIn finds the line's resource among a node's, or is -1. Of several, it is the first that lacks devices.
func (d *gresDraft) resourceIn(node *api.NodeConfig) int {
	matches := func(own api.Gres) bool {
		return strings.EqualFold(own.Name, d.Name) && (own.Type == "" || d.Type == "" || strings.EqualFold(own.Type, d.Type))
	}
	if i := slices.IndexFunc(node.Gres, func(own api.Gres) bool { return matches(own) && int64(len(own.Devices)) < own.Count }); i >= 0 {
		return i
	}
	return slices.IndexFunc(node.Gres, matches)
}

func countDevices(all []api.Gres, name string) (count int) {
	for _, own := range all {
		if strings.EqualFold(own.Name, name) {
			count += len(own.Devices)
		}
	}
	return count
}

func gpuWithFile(all []api.Gres, file string) *api.Device {
	for _, own := range all {
		for i := range own.Devices {
			if strings.EqualFold(own.Name, api.GPU) && slices.Contains(own.Devices[i].Files, file) {
				return &own.Devices[i]
			}
		}
	}
	return nil
}
