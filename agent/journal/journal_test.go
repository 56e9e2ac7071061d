package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// write makes a journal whose records have the codes 1 to n, and returns its bytes without the zeros.
func write(t *testing.T, n int) (path string, data []byte) {
	path = filepath.Join(t.TempDir(), "journal")
	latest := 1
	j, err := Create(path, func() msgp.Marshaler { return &api.Exit{Code: latest} })
	for latest++; err == nil && latest <= n; latest++ {
		err = j.Append(&api.Exit{Code: latest})
	}
	if err = errors.Join(err, j.Sync(), j.Close()); err != nil {
		t.Fatal(err)
	}
	if data, err = os.ReadFile(path); err != nil {
		t.Fatal(err)
	}
	return path, bytes.TrimRight(data, "\x00")
}

func readBack(t *testing.T, path string, data []byte) (codes []int, err error) {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	records, err := Read[api.Exit](path)
	for _, record := range records {
		codes = append(codes, record.Code)
	}
	return codes, err
}

func TestTornTailIsDropped(t *testing.T) {
	_, two := write(t, 2)
	path, three := write(t, 3)
	for cut := len(two); cut <= len(three); cut++ {
		want := []int{1, 2}
		if cut == len(three) {
			want = append(want, 3)
		}
		for _, zeros := range []int{0, 100} {
			got, err := readBack(t, path, slices.Concat(three[:cut], make([]byte, zeros)))
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("cut at %d before %d zeros: got %v, %v", cut, zeros, got, err)
			}
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	_, two := write(t, 2)
	path, three := write(t, 3)
	for at, want := range map[int]string{
		0:              "no header",
		len(magic):     fmt.Sprintf("has format %d", version^0x40),
		len(magic) + 1: "damaged in record 1",
		len(two) - 1:   "damaged in record 2",
	} {
		data := slices.Clone(three)
		data[at] ^= 0x40
		if _, err := readBack(t, path, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("byte %d changed: got %v, want %q", at, err, want)
		}
	}
}

func TestFullJournalIsCompacted(t *testing.T) {
	const changes = 40_000
	path, data := write(t, changes)
	got, err := readBack(t, path, data)
	if err != nil || len(data) > minRoomBytes+100 || got[0] == 1 || got[0]+len(got)-1 != changes || got[len(got)-1] != changes {
		t.Errorf("%d bytes hold %d records from %d on: %v", len(data), len(got), got[0], err)
	}
}

func TestMissingJournalIsEmpty(t *testing.T) {
	if records, err := Read[api.Exit](filepath.Join(t.TempDir(), "none")); records != nil || err != nil {
		t.Errorf("got %v, %v", records, err)
	}
}
