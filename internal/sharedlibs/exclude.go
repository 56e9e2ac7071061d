package sharedlibs

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// SystemFolders hold the libraries that every node is taken to have.
const SystemFolders = "/lib,/usr/lib,/lib64,/usr/lib64"

// ParseFolders reads absolute paths separated by commas, or "none".
func ParseFolders(list string) ([]string, error) {
	if strings.EqualFold(list, "none") {
		return nil, nil
	}
	var folders []string
	for folder := range strings.SplitSeq(list, ",") {
		if !filepath.IsAbs(folder) {
			return nil, fmt.Errorf(`expected "none" or absolute paths, not %.40q`, folder)
		}
		folders = append(folders, filepath.Clean(folder))
	}
	return folders, nil
}

// Outside returns the libraries that are not in or beneath any of the folders.
func Outside(libraries []Library, folders []string) []Library {
	libraries = slices.Clone(libraries)
	for _, folder := range folders {
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			prefix := strings.TrimSuffix(resolved, "/") + "/"
			libraries = slices.DeleteFunc(libraries, func(l Library) bool { return strings.HasPrefix(l.Path, prefix) })
		}
	}
	return libraries
}
