// Package cpubind reads the value of srun's --cpu-bind.
package cpubind

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Limits on a list.
const (
	MaxID    = 8191
	maxItems = 1 << 16
)

// maxTextBytes is twice the longest argument that Linux passes. Each digit of a mask can become four ids.
const maxTextBytes = 256 << 10

// Unit is a part of a machine that a task can be bound to.
type Unit string

// The units. With Auto, the shape of the step decides. None leaves each task all of its step's CPUs.
const (
	Auto    Unit = ""
	None    Unit = "none"
	Threads Unit = "threads"
	Cores   Unit = "cores"
	Sockets Unit = "sockets"
	Domains Unit = "ldoms"
)

// Binding says how to bind a node's tasks.
type Binding struct {
	Unit Unit
	// Lists, if given, has the ids of the threads or NUMA domains for each task in turn.
	Lists   [][]int
	Verbose bool
}

// Parse reads a value such as "verbose,cores" or "map_cpu:0*2,3".
func Parse(text string) (Binding, error) {
	var (
		b    Binding
		item func(string) ([]int, error)
	)
	if len(text) > maxTextBytes {
		return Binding{}, fmt.Errorf("--cpu-bind may have at most %d bytes", maxTextBytes)
	}
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		name, first, hasList := strings.Cut(strings.Replace(word, "=", ":", 1), ":")
		switch name {
		case "":
		case "q", "quiet", "v", "verbose":
			b.Verbose = name[0] == 'v'
		case "map_cpu", "mask_cpu", "map_ldom", "mask_ldom":
			b.Unit, b.Lists, item = Threads, nil, oneID
			if strings.HasSuffix(name, "ldom") {
				b.Unit = Domains
			}
			if strings.HasPrefix(name, "mask") {
				item = maskIDs
			}
			if err := b.add(first, item); err != nil {
				return Binding{}, fmt.Errorf("%s: %w", name, err)
			}
		default:
			if unit := unitNamed(name); unit != Auto && !hasList {
				b.Unit, b.Lists, item = unit, nil, nil
			} else if item == nil {
				return Binding{}, fmt.Errorf("unrecognized --cpu-bind argument %.40q", word)
			} else if err := b.add(word, item); err != nil {
				return Binding{}, err
			}
		}
	}
	return b, nil
}

func unitNamed(name string) Unit {
	switch name {
	case "no", "none":
		return None
	case "rank", "thread", "threads":
		return Threads
	case "core", "cores":
		return Cores
	case "socket", "sockets":
		return Sockets
	case "ldom", "ldoms", "rank_ldom":
		return Domains
	}
	return Auto
}

// add reads ITEM or ITEM*COUNT.
func (b *Binding) add(word string, item func(string) ([]int, error)) error {
	text, times, repeated := strings.Cut(word, "*")
	if !repeated {
		times = "1"
	}
	n, err := strconv.Atoi(times)
	if err != nil || n < 1 || n > maxItems-len(b.Lists) {
		return fmt.Errorf("%.40q: a list has from 1 to %d items", word, maxItems)
	}
	ids, err := item(text)
	if err != nil {
		return err
	}
	for range n {
		b.Lists = append(b.Lists, ids)
	}
	return nil
}

func oneID(text string) ([]int, error) {
	digits, base := text, 10
	if hex, found := strings.CutPrefix(text, "0x"); found {
		digits, base = hex, 16
	}
	id, err := strconv.ParseUint(digits, base, 16)
	if err != nil || id > MaxID {
		return nil, fmt.Errorf("%.40q is not a number from 0 to %d", text, MaxID)
	}
	return []int{int(id)}, nil
}

func maskIDs(text string) ([]int, error) {
	const maxDigits = (MaxID + 1) / 4
	var ids []int
	if digits := strings.TrimPrefix(text, "0x"); len(digits) <= maxDigits {
		if mask, ok := new(big.Int).SetString(digits, 16); ok && mask.Sign() > 0 {
			for id := range mask.BitLen() {
				if mask.Bit(id) == 1 {
					ids = append(ids, id)
				}
			}
			return ids, nil
		}
	}
	return nil, fmt.Errorf("%.40q is not a hexadecimal mask above 0, of up to %d digits", text, maxDigits)
}
