package slurmconf

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-hpc/sluice/internal/textfile"
)

// Limits on a file and all that it includes.
const (
	// maxSourceBytes allows a line for each node of the largest cluster.
	maxSourceBytes  = 16 << 20
	maxIncludeDepth = 16
	maxSourceFiles  = 10_000
)

// source reads a file and those that it includes into lines of pairs.
type source struct {
	report *report
	// clusterName is the latest ClusterName, which %c in an Include stands for.
	clusterName string
	// open holds the files being read, outermost first.
	open                 []openFile
	bytesRead, filesRead int
}

type openFile struct {
	path string
	info os.FileInfo
}

func newSource(r *report) *source { return &source{report: r} }

// readFile returns an error if the file itself cannot be read. Problems inside it go to the report.
func (s *source) readFile(path string) ([][]pair, error) {
	if s.filesRead++; s.filesRead > maxSourceFiles {
		return nil, fmt.Errorf("more than %d files are included", maxSourceFiles)
	}
	if len(s.open) > maxIncludeDepth {
		return nil, fmt.Errorf("includes are nested more than %d deep", maxIncludeDepth)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.open, func(outer openFile) bool { return os.SameFile(outer.info, info) }) {
		return nil, fmt.Errorf("%s includes itself", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(maxSourceBytes-s.bytesRead)+1))
	if err != nil {
		return nil, err
	}
	if s.bytesRead += len(data); s.bytesRead > maxSourceBytes {
		return nil, fmt.Errorf("%s takes the configuration past %d MiB", path, maxSourceBytes>>20)
	}
	text := textfile.Decode(data)
	if strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s is not a text file", path)
	}
	s.open = append(s.open, openFile{path, info})
	defer func() { s.open = s.open[:len(s.open)-1] }()
	return s.readText(path, text), nil
}

func (s *source) readText(path, text string) [][]pair {
	var lines [][]pair
	for line := range logicalLines(text) {
		if s.report.full() {
			break
		}
		if pattern, ok := includedPattern(line.text); ok {
			lines = append(lines, s.include(s.report.at(path, line.first), pattern)...)
			continue
		}
		pairs := s.readPairs(path, line)
		if i := slices.IndexFunc(pairs, func(p pair) bool { return p.lowerKey() == "clustername" }); i >= 0 {
			s.clusterName = strings.ToLower(pairs[i].value)
		}
		if len(pairs) > 0 {
			lines = append(lines, pairs)
		}
	}
	return lines
}

func (s *source) readPairs(path string, line logicalLine) []pair {
	var pairs []pair
	for rest := trimLeft(line.text); rest != ""; rest = trimLeft(rest) {
		at := s.report.at(path, line.numberAt(len(line.text)-len(rest)))
		key, value, after, err := cutPair(rest)
		if err != nil {
			s.report.fail(at, err)
			break
		}
		pairs, rest = append(pairs, pair{key: key, value: value, at: at}), after
	}
	return pairs
}

func includedPattern(line string) (string, bool) {
	line = trimLeft(line)
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 || !strings.EqualFold(line[:end], "include") {
		return "", false
	}
	return strings.Trim(strings.TrimSpace(line[end:]), `"`), true
}

func (s *source) include(at position, pattern string) [][]pair {
	paths, err := s.resolve(at.file, pattern)
	if err != nil {
		s.report.fail(at, fmt.Errorf("Include: %w", err))
	}
	var lines [][]pair
	for _, path := range paths {
		included, err := s.readFile(path)
		if err != nil {
			s.report.fail(at, fmt.Errorf("Include: %w", err))
		}
		lines = append(lines, included...)
	}
	return lines
}

// resolve finds the files that an Include names. A relative name is looked for beside the file that
// has the Include, and then beside the outermost file. A pattern may match nothing.
func (s *source) resolve(from, pattern string) ([]string, error) {
	if strings.Contains(pattern, "%c") && s.clusterName == "" {
		return nil, errors.New("%c needs a ClusterName on an earlier line")
	}
	pattern = strings.ReplaceAll(pattern, "%c", s.clusterName)
	dirs := []string{filepath.Dir(from)}
	if filepath.IsAbs(pattern) {
		dirs = []string{"/"}
	} else if len(s.open) > 0 {
		dirs = append(dirs, filepath.Dir(s.open[0].path))
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	for _, dir := range dirs {
		paths, err := filepath.Glob(filepath.Join(literal.Replace(dir), pattern))
		if err != nil || len(paths) > 0 {
			return paths, err
		}
	}
	if strings.ContainsAny(pattern, "*?") {
		return nil, nil
	}
	return []string{filepath.Join(dirs[0], pattern)}, nil
}
