package slurmconf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const gresFile = "gres.conf"

// maxGresFiles is the most device files of one resource on a node, as in Slurm.
const maxGresFiles = 1024

// gresDraft is a line of gres.conf.
type gresDraft struct {
	api.Gres
	// nodes is nil on a line that is for every node.
	nodes []string
}

var gresKeys = sync.OnceValue(func() *table {
	files := to(hostlist.Expand, func(t *target, v []string) { t.gres.Files = v })
	return newTable(gresFile, unsupported(noGres,
		[]key{
			{name: "NodeName", read: to(hostlist.Expand, func(t *target, v []string) { t.gres.nodes = v })},
			{name: "Name", read: to(identifier, func(t *target, v string) { t.gres.Name = v })},
			{name: "Type", read: to(identifier, func(t *target, v string) { t.gres.Type = v })},
			{name: "Count", read: to(gresCount, func(t *target, v int64) { t.gres.Count = v })},
			{name: "File", alias: "Files", read: files},
			{name: "MultipleFiles", read: files},
			{name: "Flags", read: to(gresFlags, func(t *target, v []string) { t.gres.Flags = v })},
			{name: "AutoDetect", read: valid(word("off", "nvml", "nvidia", "rsmi", "oneapi", "nrt"))},
			{name: "Cores", alias: "CPUs", read: valid(func(v string) ([]string, error) { return hostlist.Expand("[" + strings.Trim(v, "[]") + "]") })},
			{name: "Links", alias: "Link"},
		}))
})

func gresFlags(text string) ([]string, error) {
	known := word("CountOnly", "explicit", "one_sharing", "all_sharing", "nvidia_gpu_env", "amd_gpu_env",
		"intel_gpu_env", "opencl_env", "no_gpu_env")
	flags := splitList(text)
	for i := range flags {
		var err error
		if flags[i], err = known(flags[i]); err != nil {
			return nil, err
		}
	}
	return flags, nil
}

// gresCount reads a number that K, M, G, T or P may multiply by a power of 1024.
func gresCount(text string) (int64, error) {
	digits, shift := text, 0
	if text != "" {
		if i := strings.Index("KMGTP", strings.ToUpper(text[len(text)-1:])); i >= 0 {
			digits, shift = text[:len(text)-1], 10*(i+1)
		}
	}
	n, err := strconv.ParseUint(digits, 10, 63-shift)
	if err != nil {
		return 0, fmt.Errorf("expected a count such as 4 or 10G, not %.40q", text)
	}
	return int64(n << shift), nil
}

// nodeGres reads a node's list of NAME[:TYPE][:no_consume][:COUNT].
func nodeGres(text string) ([]api.Gres, error) {
	var all []api.Gres
	for _, item := range splitList(text) {
		fields := strings.Split(item, ":")
		gres := api.Gres{Name: fields[0], Count: 1}
		if n, err := gresCount(fields[len(fields)-1]); err == nil && len(fields) > 1 {
			gres.Count, fields = n, fields[:len(fields)-1]
		}
		if last := len(fields) - 1; last > 0 && strings.EqualFold(fields[last], "no_consume") {
			gres.Flags, fields = []string{"no_consume"}, fields[:last]
		}
		if len(fields) > 2 || slices.Contains(fields, "") {
			return nil, fmt.Errorf("expected NAME[:TYPE][:no_consume][:COUNT], not %.40q", item)
		}
		if len(fields) == 2 {
			gres.Type = fields[1]
		}
		all = append(all, gres)
	}
	return all, nil
}

// readGres adds files and flags to the resources that slurm.conf gives each node. One gres.conf
// often serves several clusters, so lines for other nodes and resources are no error.
func (l *loader) readGres(lines [][]pair) {
	for _, line := range lines {
		var into target
		before := len(l.problems)
		given := l.apply(gresKeys(), &into, line)
		if len(l.problems) > before {
			continue
		}
		err := checkGres(into.gres.Gres, given)
		if err == nil {
			err = l.addGres(into.gres)
		}
		if err != nil {
			l.fail(line[0].at, err)
		}
	}
}

func checkGres(gres api.Gres, given map[string]string) error {
	// These two divide a device, so their count is not the number of files.
	divided := strings.EqualFold(gres.Name, "mps") || strings.EqualFold(gres.Name, "shard")
	switch {
	case gres.Name == "" && given["AutoDetect"] == "":
		return errors.New("the line needs a Name or AutoDetect")
	case given["File"] != "" && given["MultipleFiles"] != "":
		return errors.New("File and MultipleFiles exclude each other")
	case given["File"] != "" && given["Count"] != "" && !divided && gres.Count != int64(len(gres.Files)):
		return fmt.Errorf("Count: %d does not match the %d files", gres.Count, len(gres.Files))
	}
	return nil
}

func (l *loader) addGres(line gresDraft) error {
	names := line.nodes
	if names == nil {
		for i := range l.cfg.Nodes {
			names = append(names, l.cfg.Nodes[i].Name)
		}
	}
	matches := func(own api.Gres) bool {
		return strings.EqualFold(own.Name, line.Name) && (own.Type == "" || line.Type == "" || own.Type == line.Type)
	}
	for _, name := range names {
		node, exists := l.nodeIndex[name]
		if !exists {
			continue
		}
		i := slices.IndexFunc(l.cfg.Nodes[node].Gres, matches)
		if i < 0 {
			continue
		}
		own := &l.cfg.Nodes[node].Gres[i]
		if len(own.Files)+len(line.Files) > maxGresFiles {
			return fmt.Errorf("File: %s has more than %d files for %s", name, maxGresFiles, line.Name)
		}
		own.Files = slices.Concat(own.Files, line.Files)
		own.Flags = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Flags, line.Flags))))
	}
	return nil
}
