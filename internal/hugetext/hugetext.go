// Package hugetext has the kernel cache a program in huge pages. Each start of the program then maps
// it in a few faults and not in hundreds, which saves each command about half a millisecond.
package hugetext

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/internal/pause"
)

// The cache loses the pages under memory pressure, and an upgrade replaces the file.
const renewal = time.Minute

// Keep works until ctx ends. Where the kernel or the file system cannot do it, it has no effect.
func Keep(ctx context.Context, program string) {
	for ; ctx.Err() == nil; _ = pause.For(ctx, renewal) {
		// A file that was just written cannot be collapsed until it is on the disk, which the first try begins.
		if errors.Is(collapse(program), unix.EAGAIN) && pause.For(ctx, time.Second) == nil {
			_ = collapse(program)
		}
	}
}

func collapse(program string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// The kernel does this only for executable mappings. This one is never touched.
	text, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(text) }()
	return unix.Madvise(text, unix.MADV_COLLAPSE)
}
