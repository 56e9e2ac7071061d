// Package sharedlibs finds the shared libraries that a program needs, by the rules of ld.so(8).
// Unlike ldd it only reads files, so none of the program's code runs.
package sharedlibs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// MaxLibraries bounds the libraries of one program.
const MaxLibraries = 4096

// Library is a file that the loader would map.
type Library struct {
	// Name is what the loader looks for, and so what a copy must be called.
	Name string
	// Path is absolute, or empty if the library was not found.
	Path string
}

// Find lists a program's libraries and theirs, in the order of loading. libraryPath is the value of
// LD_LIBRARY_PATH. A script or a static program has none.
//
// It leaves out what no search path can replace: the loader itself, and libraries that are named by a
// path. Where there are builds for newer CPUs it takes the plain one, which runs on every node.
func Find(program, libraryPath string) ([]Library, error) {
	resolved, err := filepath.EvalSymlinks(program)
	if err != nil {
		return nil, err
	}
	main, err := readObject(resolved)
	if errors.Is(err, errNotELF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l := &loader{main: main, system: systemOf(main.interpreter)}
	l.libraryPath = l.folders(strings.ReplaceAll(libraryPath, ";", ":"), main)
	return l.loadAll()
}

type loader struct {
	main        *object
	libraryPath []string
	system
}

func (l *loader) loadAll() ([]Library, error) {
	var libraries []Library
	seen := map[string]bool{filepath.Base(l.main.interpreter): true, l.main.soname: true}
	for queue := []*object{l.main}; len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].needed {
			if seen[name] {
				continue
			}
			if seen[name] = true; len(libraries)+len(queue) > MaxLibraries {
				return nil, fmt.Errorf("%s needs more than %d libraries", l.main.path, MaxLibraries)
			}
			library := Library{Name: name}
			if found := l.open(l.candidates(name, queue[0])); found != nil {
				found.parent, seen[found.soname], library.Path = queue[0], true, found.path
				queue = append(queue, found)
			}
			if !strings.Contains(name, "/") {
				libraries = append(libraries, library)
			}
		}
	}
	return libraries, nil
}

// candidates lists where the loader looks for a name that an object needs.
func (l *loader) candidates(name string, by *object) []string {
	if strings.Contains(name, "/") {
		return []string{l.expand(name, by)}
	}
	var inherited []string
	for o := by; o != nil && by.runpath == ""; o = o.parent {
		if o.runpath == "" {
			inherited = append(inherited, l.folders(o.rpath, o)...)
		}
	}
	within := func(folders []string) (paths []string) {
		for _, folder := range folders {
			paths = append(paths, folder+"/"+name)
		}
		return paths
	}
	own := slices.Concat(inherited, l.libraryPath, l.folders(by.runpath, by))
	return slices.Concat(within(own), l.cache[name], within(l.defaults))
}

// open returns the first of the paths that suits the program's machine.
func (l *loader) open(paths []string) *object {
	for _, path := range paths {
		if o, err := readObject(path); err == nil && o.target == l.main.target {
			return o
		}
	}
	return nil
}

// folders splits a search path, in which an empty item is the working folder.
func (l *loader) folders(list string, of *object) []string {
	if list == "" {
		return nil
	}
	folders := strings.Split(list, ":")
	for i, folder := range folders {
		if folders[i] = l.expand(folder, of); folder == "" {
			folders[i] = "."
		}
	}
	return folders
}

func (l *loader) expand(text string, of *object) string {
	origin := filepath.Dir(of.path)
	return strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin, "$LIB", l.lib, "${LIB}", l.lib).Replace(text)
}
