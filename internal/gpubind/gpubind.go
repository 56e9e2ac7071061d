// Package gpubind reads --gpu-bind, and says which of a step's GPUs on a node each task sees.
package gpubind

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// maxItems bounds a map or a list of masks, with its repeats written out.
const maxItems = 4096

// Kind is a way of binding.
type Kind string

// The kinds. The zero Kind is None.
const (
	None    Kind = ""
	Closest Kind = "closest"
	Single  Kind = "single"
	PerTask Kind = "per_task"
	Listed  Kind = "listed"
)

// Binding is a parsed --gpu-bind.
type Binding struct {
	Kind    Kind
	Verbose bool
	// Count is the tasks for each GPU with Single, and the GPUs for each task with PerTask.
	Count int
	// Masks has a bit for each GPU of each task in turn, with Listed.
	Masks []uint64
}

// Parse reads "[verbose,]TYPE".
func Parse(text string) (b Binding, err error) {
	rest, verbose := strings.CutPrefix(strings.ToLower(text), "verbose")
	kind, argument, _ := strings.Cut(strings.TrimPrefix(rest, ","), ":")
	b.Verbose = verbose
	switch kind {
	case "", "none":
	case "closest":
		b.Kind = Closest
	case "single", "per_task":
		b.Kind = Kind(kind)
		if b.Count, err = strconv.Atoi(argument); err == nil && (b.Count < 1 || b.Count > maxItems) {
			err = strconv.ErrRange
		}
	case "map_gpu", "mask_gpu":
		b.Kind = Listed
		b.Masks, err = parseList(argument, kind == "mask_gpu")
	default:
		err = strconv.ErrSyntax
	}
	if err != nil {
		return Binding{}, fmt.Errorf("Invalid --gpu-bind argument: %.60s", text)
	}
	return b, nil
}

func parseList(list string, areMasks bool) (masks []uint64, err error) {
	for item := range strings.SplitSeq(list, ",") {
		value, times, repeated := strings.Cut(item, "*")
		count, base := 1, 10
		if repeated {
			if count, err = strconv.Atoi(times); err != nil {
				return nil, err
			}
		}
		value, isHex := strings.CutPrefix(value, "0x")
		if isHex || areMasks {
			base = 16
		}
		mask, err := strconv.ParseUint(value, base, 64)
		if !areMasks {
			mask = 1 << mask
		}
		if err != nil || mask == 0 || count < 1 || count > maxItems-len(masks) {
			return nil, strconv.ErrRange
		}
		for range count {
			masks = append(masks, mask)
		}
	}
	return masks, nil
}

// Choose returns the places, among so many GPUs, of those for the task with this id on its node.
// near says which are close to the task's CPUs.
func (b Binding) Choose(task, gpus int, near func(gpu int) bool) (chosen []int, err error) {
	if gpus == 0 {
		return nil, nil
	}
	switch b.Kind {
	case Single:
		return []int{task / b.Count % gpus}, nil
	case PerTask:
		for i := range min(b.Count, gpus) {
			chosen = append(chosen, (task*b.Count+i)%gpus)
		}
		return chosen, nil
	case Listed:
		mask := b.Masks[task%len(b.Masks)]
		if bits.Len64(mask) > gpus {
			return nil, fmt.Errorf("--gpu-bind names GPU %d, and the step has %d on this node, counted from 0", bits.Len64(mask)-1, gpus)
		}
		near = func(gpu int) bool { return mask>>gpu&1 == 1 }
	case None:
		near = func(int) bool { return true }
	case Closest:
	}
	for gpu := range gpus {
		if near(gpu) {
			chosen = append(chosen, gpu)
		}
	}
	if chosen == nil {
		return Binding{}.Choose(task, gpus, nil)
	}
	return chosen, nil
}
