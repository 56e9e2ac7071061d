package filedrop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pierrec/lz4/v4"

	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// send returns the refusal's text, or nothing.
func send(node string, pieces ...stepio.Piece) string {
	if refusal := Write(node, &stepio.BroadcastRequest{Batch: stepio.Batch{Sender: "s"}, Pieces: pieces}); refusal != nil {
		return refusal.Error()
	}
	return ""
}

func names(dir string) string {
	var list []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return strings.Join(list, " ")
}

func pack(t *testing.T, data []byte) []byte {
	packed := make([]byte, lz4.CompressBlockBound(len(data)))
	size, err := lz4.CompressBlock(data, packed, nil)
	if err != nil {
		t.Fatal(err)
	}
	return packed[:size]
}

func TestFileAppearsWholeEvenWhereNodesShareTheFolder(t *testing.T) {
	dir, modified := filepath.Join(t.TempDir(), "new"), time.Unix(1_700_000_000, 0)
	file := stepio.File{Path: dir + "/tool", Mode: 0o4751, MakeFolder: true, ModTime: modified.UnixNano()}
	head := stepio.Piece{File: file, Data: []byte("head ")}
	tail := stepio.Piece{File: file, Offset: 5, Data: pack(t, []byte("tail")), Compressed: true, Last: true}
	if refusal := send("n1", head) + send("n2", head); refusal != "" || strings.Contains(names(dir), "tool") {
		t.Fatalf("half way, the folder has %q; %s", names(dir), refusal)
	}
	if refusal := send("n1", tail) + send("n2", tail); refusal != "" || names(dir) != "tool" {
		t.Fatalf("at the end, the folder has %q; %s", names(dir), refusal)
	}
	content, _ := os.ReadFile(file.Path)
	if info, _ := os.Stat(file.Path); string(content) != "head tail" || info.Mode() != 0o751 || !info.ModTime().Equal(modified) {
		t.Errorf("the file holds %q, with mode %v and time %v", content, info.Mode(), info.ModTime())
	}
}

func TestOnlyForceReplacesAFile(t *testing.T) {
	file := stepio.File{Path: t.TempDir() + "/data", Mode: 0o600}
	for _, step := range []struct {
		force      bool
		sent, want string
	}{{false, "first", "first"}, {false, "second", "first"}, {true, "third", "third"}} {
		file.Force = step.force
		refusal := send("n1", stepio.Piece{File: file, Data: []byte(step.sent), Last: true})
		if content, _ := os.ReadFile(file.Path); string(content) != step.want || (refusal == "") != (step.sent == step.want) {
			t.Errorf("after sending %q the file holds %q; %s", step.sent, content, refusal)
		}
	}
}

func TestFailuresLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	file := stepio.File{Path: dir + "/data"}
	head := stepio.Piece{File: file, Data: []byte("head")}
	for want, pieces := range map[string][]stepio.Piece{
		"":                          {head, {File: file, Discard: true}},
		"must be absolute":          {{File: stepio.File{Path: "data"}}},
		"Is a directory":            {{File: stepio.File{Path: dir, Force: true}}},
		"No such file or directory": {{File: stepio.File{Path: dir + "/missing/data"}}},
		"at most 256 pieces":        make([]stepio.Piece, stepio.MaxPieces+1),
		"exceed":                    {head, {File: file, Offset: 4, Data: pack(t, make([]byte, stepio.MaxPieceBytes+1)), Compressed: true}},
	} {
		if got := send("n1", pieces...); !strings.Contains(got, want) || want == "" && got != "" || names(dir) != "" {
			t.Errorf("got %q, want %q; the folder has %q", got, want, names(dir))
		}
	}
}
