package sharedlibs

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
)

// system is where the machine's loader looks when nothing else says.
type system struct {
	// cache has the paths for each name, which may be for several kinds of machine.
	cache    map[string][]string
	defaults []string
	// lib is what $LIB stands for.
	lib string
}

// systemOf takes the main library folder to be the one that the loader lies in, as distributions have it.
func systemOf(interpreter string) system {
	data, _ := os.ReadFile("/etc/ld.so.cache") // Not every system has one.
	s := system{cache: parseCache(data), lib: "lib", defaults: []string{"/lib64", "/usr/lib64", "/lib", "/usr/lib"}}
	if resolved, err := filepath.EvalSymlinks(interpreter); err == nil && filepath.IsAbs(resolved) {
		home := filepath.Dir(resolved)
		s.lib, s.defaults = strings.TrimPrefix(home[1:], "usr/"), append([]string{home}, s.defaults...)
	}
	return s
}

// parseCache reads what ldconfig made of ld.so.conf, as far as it is whole.
func parseCache(data []byte) map[string][]string {
	const (
		magic       = "glibc-ld.so.cache1.1"
		headerBytes = 48
		entryBytes  = 24
	)
	start := bytes.Index(data, []byte(magic)) // A table in an older format may come first.
	if start < 0 || len(data)-start < headerBytes {
		return nil
	}
	data = data[start:]
	text := func(offset []byte) string {
		value, _, _ := bytes.Cut(data[min(int(binary.NativeEndian.Uint32(offset)), len(data)):], []byte{0})
		return string(value)
	}
	cache := map[string][]string{}
	count := min(int(binary.NativeEndian.Uint32(data[len(magic):])), (len(data)-headerBytes)/entryBytes)
	for i := range count {
		// An entry is flags, a name, a path, a kernel version, and the CPU features that the file needs.
		entry := data[headerBytes+i*entryBytes:]
		if name := text(entry[4:]); binary.NativeEndian.Uint64(entry[16:]) == 0 {
			cache[name] = append(cache[name], text(entry[8:]))
		}
	}
	return cache
}
