package cluster

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// transient are the only fields in which a state may differ from the one read from its snapshot.
var transient = map[string]string{
	"State.changes":         "what the last frame did",
	"State.dirty":           "empty between frames",
	"State.awakened":        "empty between frames",
	"State.hardwareChanged": "false between frames",
	"State.waiters":         "pruned lazily; a missing waiter shows when later frames are folded",
	"State.pool":            "decides only which of two equal values a job points to",
	"jobIndex.dirty":        "false between frames",
	"jobIndex.reported":     "only matters within a frame",
}

// comparer compares two states field by field, the unexported ones too. It knows nothing of what a
// snapshot stores, so it covers a new field without being told.
type comparer struct {
	// valued has each field of this package's structs that was met, and whether it ever had a value.
	valued map[string]bool
	paired map[[2]uintptr]bool
}

// difference returns the path to a field in which two states differ, or "".
func (c *comparer) difference(a, b *State) string {
	c.paired = map[[2]uintptr]bool{}
	return c.compare(reflect.ValueOf(a), reflect.ValueOf(b))
}

func (c *comparer) compare(a, b reflect.Value) string {
	a, b = meaning(a), meaning(b)
	switch a.Kind() {
	case reflect.Pointer:
		pair := [2]uintptr{a.Pointer(), b.Pointer()}
		if a.IsNil() != b.IsNil() {
			return " is nil in one"
		} else if a.IsNil() || c.paired[pair] {
			return ""
		}
		c.paired[pair] = true
		return c.compare(a.Elem(), b.Elem())
	case reflect.Struct:
		return c.compareFields(a, b)
	case reflect.Slice:
		return c.compareItems(a, b)
	case reflect.Map:
		return c.compareEntries(a, b)
	default:
		if !a.Equal(b) {
			return fmt.Sprintf(" is %v and %v", a, b)
		}
		return ""
	}
}

func (c *comparer) compareFields(a, b reflect.Value) string {
	own := a.Type().PkgPath() == reflect.TypeFor[State]().PkgPath()
	for i := range a.NumField() {
		x, y := opened(a.Field(i)), opened(b.Field(i))
		if own {
			name := a.Type().Name() + "." + a.Type().Field(i).Name
			if transient[name] != "" {
				continue
			}
			c.valued[name] = c.valued[name] || !empty(meaning(x))
		}
		if found := c.compare(x, y); found != "" {
			return "." + a.Type().Field(i).Name + found
		}
	}
	return ""
}

func (c *comparer) compareItems(a, b reflect.Value) string {
	if a.Len() != b.Len() {
		return fmt.Sprintf(" has %d and %d items", a.Len(), b.Len())
	}
	for i := range a.Len() {
		if found := c.compare(a.Index(i), b.Index(i)); found != "" {
			return fmt.Sprintf("[%d]%s", i, found)
		}
	}
	return ""
}

// compareEntries takes a missing entry for one with the zero value, such as a count of 0.
func (c *comparer) compareEntries(a, b reflect.Value) string {
	entry := func(in, key reflect.Value) reflect.Value {
		value := reflect.New(in.Type().Elem()).Elem()
		if found := in.MapIndex(key); found.IsValid() {
			value.Set(found)
		}
		return value
	}
	for _, key := range append(a.MapKeys(), b.MapKeys()...) {
		if found := c.compare(entry(a, key), entry(b, key)); found != "" {
			return fmt.Sprintf("[%v]%s", key, found)
		}
	}
	return ""
}

// opened makes an unexported field readable.
func opened(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

func empty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// meaning replaces a value whose layout depends on its past by what it holds.
func meaning(v reflect.Value) reflect.Value {
	if !v.CanAddr() || v.Kind() != reflect.Struct && v.Kind() != reflect.Slice {
		return v
	}
	switch value := v.Addr().Interface().(type) {
	case *taskset.Set:
		return reflect.ValueOf(value.String())
	case *Spec:
		return reflect.ValueOf(&struct {
			Name  string
			Whole api.JobSpec
		}{value.Name, value.Whole()}).Elem()
	case *placement.Site:
		return reflect.ValueOf(value.Config)
	case *placement.Partition:
		return reflect.ValueOf(value.Name)
	case *policy.Ledger: // Check recounts its tallies.
		book := value.Book()
		all := book.Records()
		records, _ := all.MarshalMsg(nil)
		return reflect.ValueOf(fmt.Sprint(string(records), book.LastAssociationID, book.LastQOSID, value.Save()))
	case *policy.Member:
		return reflect.ValueOf(fmt.Sprint(value.Key, value.Fault, value.Limited(), value.FairShare(), value.Pins))
	case *[]*Job:
		return reflect.ValueOf(slices.SortedFunc(slices.Values(*value), func(a, b *Job) int { return int(a.ID - b.ID) }))
	}
	if !strings.HasSuffix(v.Type().PkgPath(), "/btree") {
		return v
	}
	if v.Addr().MethodByName("Items").IsValid() {
		return v.Addr().MethodByName("Items").Call(nil)[0]
	}
	return v.Addr().MethodByName("Values").Call(nil)[0]
}
