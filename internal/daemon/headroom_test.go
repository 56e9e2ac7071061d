package daemon

import "testing"

func TestALargerHeapGetsLessHeadroom(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, ampleBytes / 2: 100, ampleBytes * 4 / 5: 25, ampleBytes: leastPercent, 1 << 40: leastPercent} {
		if got := headroomPercent(live); got != want {
			t.Errorf("%d bytes may grow by %d%%, not %d%%", live, got, want)
		}
	}
}
