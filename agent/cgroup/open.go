package cgroup

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/sysfile"
)

// controller says what plays a role in each version. On v2, some roles need no controller.
type controller struct {
	role   Role
	v1, v2 string
	// purpose names the role to an administrator.
	purpose string
	// probe, if set, says why v2 cannot play the role in dir.
	probe func(dir string) error
}

var controllers = [...]controller{
	{Track, "freezer", "", "process tracking", probeFreezer},
	{CPUTime, "cpuacct", "", "CPU time", nil},
	{Memory, "memory", "memory", "memory", nil},
	{Cores, "cpuset", "cpuset", "CPU sets", nil},
	{IO, "blkio", "io", "I/O", nil},
	{Devices, "devices", "", "devices", probeDevices},
	{Network, "", "", "network counters", probeCounters},
}

func probeFreezer(dir string) error {
	if sysfile.Text(dir, "cgroup.freeze") == "" {
		return errors.New("cgroup v2 has no freezer before Linux 5.2")
	}
	return nil
}

// unified stands for v2 where a map has v1's controllers. /proc/self/cgroup spells it so too.
const unified = ""

// Options say what a tree of groups is for.
type Options struct {
	Roles Role
	// Version is 1 or 2 to use only that kind of hierarchy. With 0, v2 plays all the roles that it can.
	Version int
	// IgnoreSystemd allows moving processes out of a group that systemd has not delegated.
	IgnoreSystemd bool
}

// Open makes a group beneath this process's own. The error says which roles could not be had and
// why, and the group has the others.
func Open(name string, o Options) (Group, error) {
	homes := ownGroups(sysfile.Text("/proc/self", "mountinfo"), sysfile.Text("/proc/self", "cgroup"))
	var (
		g    Group
		errs []error
	)
	for _, c := range controllers {
		if o.Roles&c.role == 0 {
			continue
		}
		p, err := c.open(homes, name, o)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", c.purpose, err))
		} else if i := slices.Index(g.Dirs(), p.dir); i >= 0 {
			g.places[i].roles |= p.roles
		} else {
			g.places = append(g.places, p)
		}
	}
	if unused := filepath.Join(homes[unified], name); homes[unified] != "" && !slices.Contains(g.Dirs(), unused) {
		_ = unix.Rmdir(unused) // A failed probe may have left it.
	}
	return g, errors.Join(errs...)
}

func (c controller) open(homes map[string]string, name string, o Options) (place, error) {
	err := errors.New("no hierarchy offers it")
	if home := homes[unified]; home != "" && o.Version != 1 && c.offeredAt(home) {
		var p place
		if p, err = c.openV2(home, name, o.IgnoreSystemd); err == nil {
			return p, nil
		}
	}
	if home := homes[c.v1]; home != "" && c.v1 != unified && o.Version != 2 {
		return place{version: v1{}, dir: home, roles: c.role}.child(name)
	}
	return place{}, err
}

func (c controller) offeredAt(home string) bool {
	return c.v2 == "" || slices.Contains(strings.Fields(sysfile.Text(home, "cgroup.controllers")), c.v2)
}

func (c controller) openV2(home, name string, ignoreSystemd bool) (place, error) {
	if c.v2 != "" {
		if err := vacate(home, ignoreSystemd); err != nil {
			return place{}, err
		}
	}
	p, err := place{version: v2{}, dir: home, roles: c.role}.child(name)
	if err == nil && c.probe != nil {
		err = c.probe(p.dir)
	}
	return p, err
}

// ownGroups finds a process's folder in each mounted hierarchy, from its mountinfo and cgroup files.
func ownGroups(mountinfo, membership string) map[string]string {
	paths := map[string]string{}
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); len(fields) == 3 {
			for name := range strings.SplitSeq(fields[1], ",") {
				paths[name] = fields[2]
			}
		}
	}
	homes := map[string]string{}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || kind[0] != "cgroup" && kind[0] != "cgroup2" {
			continue
		}
		names := strings.Split(kind[2], ",")
		if kind[0] == "cgroup2" {
			names = []string{unified}
		}
		for _, name := range names {
			// A container's mount shows only a part of the hierarchy.
			within, err := filepath.Rel(unescape(mount[3]), paths[name])
			if err == nil && filepath.IsLocal(within) && homes[name] == "" && !strings.HasPrefix(paths[name], "/..") {
				homes[name] = filepath.Join(unescape(mount[4]), within)
			}
		}
	}
	if filepath.Base(homes[unified]) == daemonsName {
		homes[unified] = filepath.Dir(homes[unified])
	}
	return homes
}
