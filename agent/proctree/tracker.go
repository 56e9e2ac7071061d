// Package proctree finds all the descendants of the processes that a keeper starts, without cgroups.
//
// The keeper is a child subreaper, so a process whose parent dies becomes the keeper's child. To
// tell whose it is, each tree carries a mark in a place that survives fork, exec, setsid and a
// cleared environment: its soft RLIMIT_LOCKS, which Linux has not enforced since 2.4.
package proctree

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/spawn"
)

// The kernel hands orphans to a process's first thread. Only an init function can keep the main
// goroutine there, and every other goroutine off it.
func init() { runtime.LockOSThread() }

// Tree identifies a process and its descendants. Its high bits are the same for all of a Tracker's
// trees, and random.
type Tree uint64

// Stray stands for the processes that dropped their mark, left their session and lost their parent.
const Stray Tree = 0

const serialBits = 22 // Linux has no more pids than this.

// Tracker follows the trees of one keeper. It is not safe for concurrent use. Only the main goroutine may
// call Occupied, and it must not start processes itself.
type Tracker struct {
	// Owner, if set, knows better than a mark which tree a process is in. It may answer Stray.
	Owner func(pid int) Tree

	brand  uint64
	serial uint64
	// roots holds the processes that were started for each live tree.
	roots map[Tree][]int
	// sessions is the reverse of roots.
	sessions map[int]Tree
	// orphans remembers the tree of each adopted child until it is reaped.
	orphans map[int]Tree
}

// NewBrand returns a number that sets a Tracker's marks apart from any other's.
func NewBrand() uint64 { return 1 + rand.Uint64N(1<<(62-serialBits)) }

// NewTracker makes this process the one that adopts its orphaned descendants.
func NewTracker(brand uint64, log *slog.Logger) (*Tracker, error) {
	if unix.Gettid() != os.Getpid() {
		return nil, errors.New("processes can be tracked only from the main goroutine")
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a child subreaper: %w", err)
	}
	var locks unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &locks) != nil || locks.Max != unix.RLIM_INFINITY {
		log.Warn("jobs cannot be marked unless the hard limit on file locks is unlimited, so their daemons may outlive them")
	}
	return &Tracker{brand: brand, roots: map[Tree][]int{}, sessions: map[int]Tree{}, orphans: map[int]Tree{}}, nil
}

// Add makes an empty tree, and returns what a plan must do to put its process there.
func (t *Tracker) Add() (Tree, func(*spawn.Plan)) {
	for {
		t.serial = (t.serial + 1) % (1 << serialBits)
		tree := Tree(t.brand<<serialBits | t.serial)
		if _, taken := t.roots[tree]; !taken {
			t.roots[tree] = nil
			return tree, func(p *spawn.Plan) { p.Limit(unix.RLIMIT_LOCKS, uint64(tree)) }
		}
	}
}

// SetRoot names a process that was started for the tree, and leads a session.
func (t *Tracker) SetRoot(tree Tree, pid int) {
	t.roots[tree], t.sessions[pid] = append(t.roots[tree], pid), tree
}

// Remove forgets a tree that has no process left.
func (t *Tracker) Remove(tree Tree) {
	for _, root := range t.roots[tree] {
		if t.sessions[root] == tree {
			delete(t.sessions, root)
		}
	}
	delete(t.roots, tree)
}

// Release returns the tree of a child that has ended and is about to be reaped.
func (t *Tracker) Release(pid int) Tree {
	tree := t.treeOf(pid)
	delete(t.orphans, pid)
	return tree
}

func (t *Tracker) treeOf(child int) Tree {
	if tree, known := t.orphans[child]; known {
		return tree
	}
	if session, err := unix.Getsid(child); err == nil && t.sessions[session] != Stray {
		return t.sessions[session]
	}
	tree := Stray
	if t.Owner != nil {
		tree = t.Owner(child)
	}
	if tree == Stray {
		tree = markOf(child)
	}
	if _, live := t.roots[tree]; !live {
		return Stray
	}
	return tree
}

func markOf(pid int) Tree { return Tree(numberAfter(readFile(pid, "limits"), "\nMax file locks")) }

// Occupied returns the trees that have orphans. Once its roots have ended, any other tree is empty.
// While there are no orphans at all, this costs one system call.
func (t *Tracker) Occupied() map[Tree]bool {
	if !hasOrphan(unix.P_ALL, 0) {
		return nil
	}
	occupied := map[Tree]bool{}
	for _, pid := range allPIDs() {
		if hasOrphan(unix.P_PID, pid) {
			tree := t.treeOf(pid)
			t.orphans[pid], occupied[tree] = tree, true
		}
	}
	return occupied
}

// hasOrphan asks about the children of the calling thread alone, all of which are adopted.
func hasOrphan(idType, id int) bool {
	var info unix.Siginfo
	return unix.Waitid(idType, id, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WNOTHREAD, nil) == nil
}

// Members lists the processes of every tree. It reads all of /proc.
func (t *Tracker) Members() map[Tree][]Process {
	family, members := readFamily(), map[Tree][]Process{}
	for _, child := range family[os.Getpid()] {
		tree := t.treeOf(child.PID)
		members[tree] = append(members[tree], family.take(child)...)
	}
	return members
}

// Sweep kills what the trees of a dead Tracker left behind. It returns how many processes it could
// not end in time.
func Sweep(brand uint64, patience time.Duration) (survivors int) {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		left := branded(brand)
		if len(left) == 0 || time.Now().After(deadline) {
			return len(left)
		}
		for _, p := range left {
			p.Signal(unix.SIGKILL)
		}
	}
}

// branded returns the live processes that have one of brand's marks or descend from one that has.
func branded(brand uint64) map[int]Process {
	family, found := readFamily(), map[int]Process{}
	var marked []Process
	for _, children := range family {
		for _, p := range children {
			if uint64(markOf(p.PID))>>serialBits == brand {
				marked = append(marked, p)
			}
		}
	}
	for _, ancestor := range marked {
		for _, p := range family.take(ancestor) {
			if !p.zombie {
				found[p.PID] = p
			}
		}
	}
	return found
}
