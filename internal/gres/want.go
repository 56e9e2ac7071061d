// Package gres hands out a node's GPUs and other generic resources. It is pure and deterministic.
package gres

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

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
