package chdb

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Where things are in the pinned library, from its relocations. A class is found by the slot of its
// virtual table that points to its type information. Two destructors and three methods follow that.
const (
	queryCmdlineOffset  = 0x0f21_1700
	killingHandlerSlot  = 0x2113_8b90
	ignoringHandlerSlot = 0x2174_9f48

	wordBytes     = 8
	methodsOffset = 3 * wordBytes
	methodsBytes  = 3 * wordBytes
)

// surviveBadConnections mends a fault in the loaded library. The library installs a handler that
// aborts on any error that ends a connection's thread, so a mistyped password or a port scan would
// bring the engine down. No setting changes that, so the handler's methods are replaced with those
// of its base class, which only drop the connection. A library other than the pinned one is left alone.
func surviveBadConnections(queryCmdline uintptr) error {
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer memory.Close() //nolint:errcheck // nothing is buffered
	base := int64(queryCmdline) - queryCmdlineOffset
	killing, ignoring := base+killingHandlerSlot, base+ignoringHandlerSlot
	if !isClass(memory, killing, "19KillingErrorHandler") || !isClass(memory, ignoring, "N4Poco12ErrorHandlerE") {
		return nil
	}
	methods := make([]byte, methodsBytes)
	if _, err := memory.ReadAt(methods, ignoring+methodsOffset); err != nil {
		return err
	}
	if err := protect(killing+methodsOffset, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return err
	}
	if _, err := memory.WriteAt(methods, killing+methodsOffset); err != nil {
		return err
	}
	return protect(killing+methodsOffset, unix.PROT_READ)
}

// isClass reports whether slot points to the type information of the class with the mangled name.
func isClass(memory *os.File, slot int64, name string) bool {
	read := func(address int64, size int) []byte {
		data := make([]byte, size)
		_, _ = memory.ReadAt(data, address) // what is not mapped reads as zeros, and matches nothing
		return data
	}
	follow := func(address int64) int64 { return int64(binary.NativeEndian.Uint64(read(address, wordBytes))) }
	return string(read(follow(follow(slot)+wordBytes), len(name)+1)) == name+"\x00"
}

func protect(methods int64, access uintptr) error {
	page := methods &^ int64(os.Getpagesize()-1)
	if _, _, errno := unix.Syscall(unix.SYS_MPROTECT, uintptr(page), uintptr(methods+methodsBytes-page), access); errno != 0 {
		return errno
	}
	return nil
}
