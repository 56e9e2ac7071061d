package slurmconf

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// confinementDraft gathers keys from four files, some of which count only if another allows it.
type confinementDraft struct {
	api.Confinement
	memory api.MemoryRules
	// constrain is task/cgroup, privateDirs is job_container/tmpfs, and noCgroups is CgroupPlugin=disabled.
	constrain, privateDirs, noCgroups bool
}

// settle returns what is in force, or nil if that is nothing.
func (d *confinementDraft) settle() *api.Confinement {
	c := d.Confinement
	constrain := d.constrain && !d.noCgroups
	c.Track, c.Account, c.Cores = c.Track && !d.noCgroups, c.Account && !d.noCgroups, c.Cores && constrain
	c.Devices = c.Devices && constrain
	if constrain && (d.memory.ConstrainRAM || d.memory.ConstrainSwap) {
		c.Memory = &d.memory
	}
	if !d.privateDirs {
		c.PrivateDirs = nil
	}
	if reflect.ValueOf(c).IsZero() {
		return nil
	}
	return &c
}

func (l *loader) readCgroup(lines [][]pair) {
	into := &target{confinement: &l.confinement}
	cgroupKeys().setDefaults(into)
	l.apply(cgroupKeys(), into, slices.Concat(lines...))
}

// readJobContainer lets a line for some nodes start from the lines for all, wherever they stand.
func (l *loader) readJobContainer(lines [][]pair) {
	var (
		common  []pair
		byNodes [][]pair
		all     target
	)
	for _, line := range lines {
		if slices.ContainsFunc(line, func(p pair) bool { return p.lowerKey() == nodeLine }) {
			byNodes = append(byNodes, line)
		} else {
			common = append(common, line...)
		}
	}
	keys := jobContainerKeys()
	keys.setDefaults(&all)
	if l.apply(keys, &all, common)["BasePath"] != "" {
		l.confinement.PrivateDirs = append(l.confinement.PrivateDirs, all.private)
	}
	for _, line := range byNodes {
		some := target{private: all.private}
		some.private.Nodes = l.apply(keys, &some, line)["NodeName"]
		l.confinement.PrivateDirs = append(l.confinement.PrivateDirs, some.private)
	}
}

func (l *loader) readOCI(lines [][]pair) {
	if len(lines) == 0 {
		return
	}
	r := new(api.OCIRuntime)
	l.confinement.OCI = r
	into, before := &target{confinement: &l.confinement}, len(l.problems)
	ociKeys().setDefaults(into)
	l.apply(ociKeys(), into, slices.Concat(lines...))
	switch at := lines[0][0].at; {
	case len(l.problems) > before:
	case r.Run != "" && r.Create+r.Start != "":
		l.fail(at, errors.New("RunTimeRun excludes RunTimeCreate and RunTimeStart"))
	case r.Run == "" && (r.Create == "" || r.Start == "" || r.Query == ""):
		l.fail(at, errors.New("the file needs RunTimeRun, or else RunTimeCreate, RunTimeStart and RunTimeQuery"))
	}
}

func percent(text string) (float64, error) {
	const most = 10_000
	n, err := strconv.ParseFloat(text, 64)
	if inRange := n >= 0 && n <= most; err != nil || !inRange {
		return 0, fmt.Errorf("expected a percentage from 0 to %d, such as 101.5, not %.40q", most, text)
	}
	return n, nil
}

func folder(text string) (string, error) {
	if clean := filepath.Clean(text); filepath.IsAbs(clean) && clean != "/" {
		return clean, nil
	}
	return "", fmt.Errorf("expected an absolute path other than /, not %.40q", text)
}

func basePath(text string) (string, error) {
	if strings.EqualFold(text, "none") {
		return "", nil
	}
	return folder(text)
}

func privateDirs(text string) ([]string, error) {
	var dirs []string
	for _, item := range splitList(text) {
		dir, err := folder(item)
		if err != nil {
			return nil, err
		}
		for _, other := range dirs {
			if strings.HasPrefix(dir+"/", other+"/") || strings.HasPrefix(other, dir+"/") {
				return nil, fmt.Errorf("%.40q and %.40q overlap", other, dir)
			}
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func ociPattern(text string) (string, error) {
	const letters = "@bejmnprstuU%"
	for i := 0; i < len(text); i++ {
		if text[i] != '%' {
			continue
		}
		if i++; i == len(text) || !strings.Contains(letters, text[i:i+1]) {
			return "", fmt.Errorf("%% must be followed by one of %s in %.40q", letters, text)
		}
	}
	return text, nil
}

func envFileKind(text string) (string, error) {
	if on, err := yesNo(text); err == nil {
		text = map[bool]string{true: "null", false: "disabled"}[on]
	}
	kind, err := word("null", "newline", "disabled")(text)
	return strings.TrimPrefix(kind, "disabled"), err
}

func expression(text string) (string, error) {
	_, err := regexp.Compile(text)
	return text, err
}
