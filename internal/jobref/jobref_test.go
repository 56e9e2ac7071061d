package jobref

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"41":           "41 <nil> ",
		"41_*":         "41 <nil> ",
		"41_7":         "41 7 ",
		"41_[1-3,9%2]": "41 1-3,9 ",
		"41.Batch":     "41 <nil> batch",
		"41_7.02":      "41 7 2",
	} {
		ref, err := Parse(text)
		if got := fmt.Sprintf("%d %v %s", ref.ID, ref.Tasks, ref.Step); err != nil || got != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0", "-4", "x", "41x", "41_", "41_[1-", "41_a", "41.", "41.x", "99999999999999999999"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestSplitList(t *testing.T) {
	if got, want := SplitList("1,2_[3,4],, 5"), []string{"1", "2_[3,4]", "5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFormat(t *testing.T) {
	for want, array := range map[string]*api.ArrayPart{
		"44":         nil,
		"41_0":       {JobID: 41, Task: new(uint32(0)), Throttle: 2},
		"41_[3-6]":   {JobID: 41, Tasks: "3-6"},
		"41_[3-6%2]": {JobID: 41, Tasks: "3-6", Throttle: 2},
	} {
		if got := Format(&api.Job{JobID: 44, Array: array}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestHighestDoesNotBuildSetsOfTasks(t *testing.T) {
	var id uint64
	allocations := testing.AllocsPerRun(1, func() { id = Highest("7.batch", "9_[0-4000000:2]", "8+1", "x", "") })
	if id != 9 || allocations > 10 {
		t.Errorf("got %d, after %v allocations", id, allocations)
	}
}

func TestARequestsIdsAreBoundedTogether(t *testing.T) {
	many := func(count int, format string) (ids []api.Value) {
		for i := range count {
			ids = append(ids, api.Value(fmt.Sprintf(format, i+1)))
		}
		return ids
	}
	for name, c := range map[string]struct {
		ids     []api.Value
		refused bool
	}{
		"many long arrays":        {many(10_000, "%d_[0-4000000%%5]"), false},
		"many single tasks":       {many(10_000, "7_%d"), false},
		"too many ids":            {many(10_001, "%d"), true},
		"many lists with a step":  {many(10_000, "%d_[0-4000000:2%%5].0"), true},
		"many lists of one array": {many(101, "7_[0-%d]"), true},
	} {
		if refs, err := ParseAll(c.ids); api.HasCode(err, api.CodeTooLarge) != c.refused || !c.refused && len(refs) != len(c.ids) {
			t.Errorf("%s gave %d references and %v", name, len(refs), err)
		}
	}
}
