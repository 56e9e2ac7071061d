// Package slurmconf reads slurm.conf and the files beside it, and says what Sluice makes of each key.
//
// Reading has two stages. A source turns files into lines of key=value pairs. A loader looks each
// pair up in the key tables (keys_*.go), which also give the defaults, the output of "scontrol show
// config" and the tables in docs/configuration.md.
package slurmconf

//go:generate go test -run TestManual -update

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Load reads a slurm.conf, and the other files that are beside it. The error lists every
// problem, one to a line, with its file and line. Findings come back even then.
func Load(path string) (*api.Config, []Finding, error) {
	l := newLoader()
	lines, err := newSource(&l.report).readFile(path)
	if err != nil {
		return nil, nil, err
	}
	l.readCluster(lines)
	if len(l.cfg.Nodes) == 0 && len(l.problems) == 0 && l.given["MaxNodeCount"] == "" {
		l.fail(l.at(path, 0), errors.New("there is no NodeName line, so no job could run"))
	}

	l.readCgroup(l.linesBeside(path, cgroupFile))
	l.readGres(l.linesBeside(path, gresFile))
	l.readJobContainer(l.linesBeside(path, jobContainerFile))
	l.readTopology(path)
	l.readSiteFiles(path)
	l.readOCI(l.linesBeside(path, ociFile))
	if l.confinement.privateDirs && len(l.confinement.PrivateDirs) == 0 && len(l.problems) == 0 {
		l.fail(l.at(path, 0), errors.New("job_container/tmpfs needs a BasePath in "+jobContainerFile))
	}
	if absolute, err := filepath.Abs(path); err == nil {
		l.cfg.Settings = withSetting(l.cfg.Settings, "SLURM_CONF", absolute)
	}
	return l.result()
}

// linesBeside reads a file in the folder of slurm.conf, if it is there.
func (l *loader) linesBeside(slurmConf, name string) [][]pair {
	path := filepath.Join(filepath.Dir(slurmConf), name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file := newSource(&l.report)
	file.clusterName = l.cfg.ClusterName
	lines, err := file.readFile(path)
	if err != nil {
		l.fail(l.at(path, 0), err)
	}
	return lines
}

// isFile tells the section of a file beside slurm.conf from a kind of line in it.
func isFile(section string) bool { return filepath.Ext(section) == ".conf" }

// Parse reads the text of a slurm.conf.
func Parse(text string) (*api.Config, error) {
	l := newLoader()
	l.readCluster(newSource(&l.report).readText("slurm.conf", text))
	cfg, _, err := l.result()
	return cfg, err
}

// loader builds a configuration from lines.
type loader struct {
	report
	cfg *api.Config
	// given holds the cluster-wide values that the file sets, by the key's name in the table.
	given map[string]string
	// nodeIndex finds a node in cfg.Nodes. While nodes are being read, they are not yet sorted.
	nodeIndex   map[string]int
	confinement confinementDraft
	topology    topologyDraft
}

func newLoader() *loader {
	return &loader{cfg: &api.Config{}, given: map[string]string{}, nodeIndex: map[string]int{}}
}

func (l *loader) result() (*api.Config, []Finding, error) {
	slices.SortStableFunc(l.findings, func(a, b Finding) int { return a.order - b.order })
	if err := l.err(); err != nil {
		return nil, l.findings, err
	}
	l.cfg.Confinement = l.confinement.settle()
	return l.cfg, l.findings, nil
}

// The keys that take over the rest of their line, in lower case.
const (
	nodeLine      = "nodename"
	nodeSetLine   = "nodeset"
	downNodesLine = "downnodes"
	partitionLine = "partitionname"
	frontendLine  = "frontendname"
)

// readCluster reads each kind of line after those that it may refer to, wherever they stand.
func (l *loader) readCluster(lines [][]pair) {
	var clusterWide []pair
	records := map[string][][]pair{}
	for _, line := range lines {
		start := slices.IndexFunc(line, startsRecord)
		if start < 0 {
			clusterWide = append(clusterWide, line...)
			continue
		}
		clusterWide = append(clusterWide, line[:start]...)
		kind := line[start].lowerKey()
		records[kind] = append(records[kind], line[start:])
	}
	l.readClusterWide(clusterWide)
	l.readNodes(records[nodeLine])
	l.readNodeSets(records[nodeSetLine])
	l.resolveExcludedNodes()
	l.readDownNodes(records[downNodesLine])
	l.readPartitions(records[partitionLine])
	for _, line := range records[frontendLine] {
		l.apply(frontendKeys(), &target{}, line)
	}
}

func startsRecord(p pair) bool {
	switch p.lowerKey() {
	case nodeLine, nodeSetLine, downNodesLine, partitionLine, frontendLine:
		return true
	}
	return false
}

func (l *loader) readClusterWide(pairs []pair) {
	keys, into := clusterKeys(), &target{cfg: l.cfg, confinement: &l.confinement, topology: &l.topology}
	keys.setDefaults(into)
	l.given = l.apply(keys, into, pairs)
	if l.cfg.MaxArrayTasks == 0 || l.cfg.MaxArrayTasks > l.cfg.MaxArraySize {
		l.cfg.MaxArrayTasks = l.cfg.MaxArraySize
	}
	if into.wholeNodes {
		// select/linear has no use for the default of SelectTypeParameters.
		l.cfg.Select.Unit = "node"
		l.cfg.Select.Memory = l.cfg.Select.Memory && l.given["SelectTypeParameters"] != ""
	}
	l.cfg.Scheduler.Backfill = l.cfg.Scheduler.Backfill && l.cfg.Scheduler.BackfillInterval != api.Unlimited
	l.cfg.Settings = settings(l.cfg, l.given)
}
