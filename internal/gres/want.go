// Package gres hands out a node's GPUs and other generic resources. It is pure and deterministic.
package gres

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxKinds bounds the resources that one list names.
const maxKinds = 64

// Amount is a count of one resource. Without a Type, any will do.
type Amount = api.GresCount

// Format is the inverse of Parse.
func Format(amounts []Amount) string {
	items := make([]string, len(amounts))
	for i, a := range amounts {
		items[i] = Label(a.Name, a.Type) + ":" + strconv.FormatInt(a.Count, 10)
	}
	return strings.Join(items, ",")
}

// Label is NAME, or NAME:TYPE.
func Label(name, kind string) string { return strings.TrimSuffix(name+":"+kind, ":") }

// Parse reads a list of [gres/]NAME[:TYPE][:COUNT], or "none". The count may also follow "=". Of two
// items for the same resource the later stands, and one with a count of 0 is left out.
func Parse(list string) ([]Amount, error) {
	if list == "" || strings.EqualFold(list, "none") {
		return nil, nil
	}
	if strings.Count(list, ",") >= maxKinds {
		return nil, fmt.Errorf("more than %d resources are named", maxKinds)
	}
	var amounts []Amount
	for item := range strings.SplitSeq(list, ",") {
		amount, err := parseItem(item)
		if err != nil {
			return nil, err
		}
		amounts = slices.DeleteFunc(amounts, func(a Amount) bool { return a.Name == amount.Name && a.Type == amount.Type })
		if amount.Count > 0 {
			amounts = append(amounts, amount)
		}
	}
	return amounts, nil
}

func parseItem(item string) (Amount, error) {
	text := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(item), "gres/"), "gres:")
	fields := strings.Split(strings.Replace(text, "=", ":", 1), ":")
	amount := Amount{Name: strings.ToLower(fields[0]), Count: 1}
	counted := len(fields) == 3 || strings.Contains(text, "=")
	count, err := ParseCount(fields[len(fields)-1])
	if err == nil && len(fields) > 1 {
		amount.Count, fields = count, fields[:len(fields)-1]
	}
	if len(fields) > 2 || slices.Contains(fields, "") || counted && err != nil {
		return Amount{}, fmt.Errorf("expected NAME[:TYPE][:COUNT], not %.40q", item)
	}
	if len(fields) == 2 {
		amount.Type = fields[1]
	}
	return amount, nil
}

// ParseCount reads a number that K, M, G, T or P may multiply by a power of 1024.
func ParseCount(text string) (int64, error) {
	digits, shift := text, 0
	if text != "" {
		if i := strings.Index("KMGTP", strings.ToUpper(text[len(text)-1:])); i >= 0 {
			digits, shift = text[:len(text)-1], 10*(i+1)
		}
	}
	n, err := strconv.ParseUint(digits, 10, 63-shift)
	if err != nil {
		return 0, fmt.Errorf("expected a count such as 4 or 10G, not %.40q", text)
	}
	return int64(n << shift), nil
}

// Want is all that a job or a step asks of one resource. No two of its wants can be met by the same device.
type Want struct {
	Name, Type               string
	PerJob, PerNode, PerTask int64
}

// Matches reports whether a resource would do.
func (w *Want) Matches(name, kind string) bool {
	return strings.EqualFold(w.Name, name) && (w.Type == "" || strings.EqualFold(w.Type, kind))
}

// Shared reports whether a resource is a part of one GPU.
func Shared(name string) bool { return name == api.Shard || name == api.MPS }

// Wants gathers what resources ask for in their several ways. A count for each socket becomes one for each node.
func Wants(res *api.Resources) ([]Want, error) {
	var wants []Want
	for _, way := range [...]struct {
		list string
		set  func(*Want, int64)
	}{
		{res.GresPerJob, func(w *Want, n int64) { w.PerJob = n }},
		{res.GresPerNode, func(w *Want, n int64) { w.PerNode = n }},
		{res.GresPerSocket, func(w *Want, n int64) { w.PerNode = max(w.PerNode, min(n, 1<<31)*int64(max(res.SocketsPerNode, 1))) }},
		{res.GresPerTask, func(w *Want, n int64) { w.PerTask = n }},
	} {
		amounts, err := Parse(way.list)
		if err != nil {
			return nil, err
		}
		earlier := len(wants)
		for _, amount := range amounts {
			i := slices.IndexFunc(wants, func(w Want) bool { return w.overlaps(amount) })
			switch {
			case i >= earlier:
				return nil, fmt.Errorf("%s is asked for both with and without a type", amount.Name)
			case i < 0:
				i, wants = len(wants), append(wants, Want{Name: amount.Name})
			}
			wants[i].Type = cmp.Or(wants[i].Type, amount.Type)
			way.set(&wants[i], amount.Count)
		}
	}
	return wants, checkWants(wants)
}

func (w *Want) overlaps(a Amount) bool {
	return w.Name == a.Name && (w.Type == "" || a.Type == "" || strings.EqualFold(w.Type, a.Type))
}

func checkWants(wants []Want) error {
	for i, w := range wants {
		for _, other := range wants[:i] {
			switch {
			case w.Name == other.Name && (w.Type == "" || other.Type == ""):
				return fmt.Errorf("%s is asked for both with and without a type", w.Name)
			case w.Name == other.Name && w.PerJob+other.PerJob+w.PerTask+other.PerTask > 0:
				return fmt.Errorf("several types of %s can only be asked for by node", w.Name)
			case Shared(w.Name) && (Shared(other.Name) || other.Name == api.GPU), Shared(other.Name) && w.Name == api.GPU:
				return fmt.Errorf("a job cannot have both %s and %s", other.Name, w.Name)
			}
		}
		switch {
		case w.PerJob > 0 && w.Name != api.GPU:
			return errors.New("only GPUs can be asked for by job")
		case w.PerJob > 0 && (w.PerJob%max(w.PerNode, 1) != 0 || w.PerJob%max(w.PerTask, 1) != 0):
			return errors.New("the job's GPUs are not a multiple of those for each node or task")
		case w.PerNode > 0 && w.PerTask > w.PerNode:
			return fmt.Errorf("a task asks for more %s than its node has", w.Name)
		}
	}
	return nil
}
