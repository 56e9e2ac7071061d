// Package sysfile reads the kernel's small files, of which any machine lacks some.
package sysfile

import (
	"os"
	"path/filepath"
	"strings"
)

// Text returns a file without the space around it, or nothing if it cannot be read.
func Text(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(data))
}
