package sharedlibs

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

var errNotELF = errors.New("not an ELF file")

// target is what a program and its libraries must agree on.
type target struct {
	class   elf.Class
	order   elf.Data
	machine elf.Machine
}

// object is what the loader reads in a program or a library.
type object struct {
	// path is absolute, and has no link before its last part.
	path                                string
	target                              target
	interpreter, soname, rpath, runpath string
	needed                              []string
	// parent is the object that first needed this one.
	parent *object
}

func readObject(path string) (*object, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A FIFO must not make it wait.
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	magic := make([]byte, len(elf.ELFMAG))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) != elf.ELFMAG {
		return nil, errNotELF
	}
	o, err := parseObject(file)
	if err != nil {
		return nil, fmt.Errorf("%s is a damaged ELF file: %w", path, err)
	}
	o.path, err = settle(path)
	return o, err
}

// settle follows the links among a path's folders before it drops any "..".
func settle(path string) (string, error) {
	folder, name := filepath.Split(path)
	if !filepath.IsAbs(folder) {
		working, err := os.Getwd()
		if err != nil {
			return "", err
		}
		folder = working + "/" + folder
	}
	folder, err := filepath.EvalSymlinks(folder)
	return filepath.Join(folder, name), err
}

func parseObject(r io.ReaderAt) (*object, error) {
	file, err := elf.NewFile(r)
	if err != nil {
		return nil, err
	}
	o := &object{target: target{file.Class, file.Data, file.Machine}}
	for _, segment := range file.Progs {
		switch {
		case segment.Type == elf.PT_INTERP:
			text, _ := io.ReadAll(io.LimitReader(segment.Open(), syscall.PathMax)) // Without it, the usual folders are searched.
			o.interpreter = strings.TrimRight(string(text), "\x00")
		case segment.Type == elf.PT_DYNAMIC && file.SectionByType(elf.SHT_DYNAMIC) == nil:
			return nil, errors.New("its section headers have been removed")
		}
	}
	joined := func(tag elf.DynTag) string {
		values, failure := file.DynString(tag)
		err = cmp.Or(err, failure)
		return strings.Join(values, ":")
	}
	o.needed, err = file.DynString(elf.DT_NEEDED)
	o.soname, o.rpath, o.runpath = joined(elf.DT_SONAME), joined(elf.DT_RPATH), joined(elf.DT_RUNPATH)
	return o, err
}
