// Package filedrop writes broadcast files. It runs in a process that is wholly the user's, so the
// kernel decides what may be written.
package filedrop

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pierrec/lz4/v4"

	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// Write carries out a request on the named node, up to its first failure.
func Write(node string, request *stepio.BroadcastRequest) *api.Error {
	if len(request.Pieces) > stepio.MaxPieces {
		return api.Errorf(api.CodeTooLarge, "one request carries at most %d pieces", stepio.MaxPieces)
	}
	for i := range request.Pieces {
		piece := &request.Pieces[i]
		if !filepath.IsAbs(piece.File.Path) {
			return api.Errorf(api.CodeBadRequest, "%s: the path must be absolute", piece.File.Path)
		}
		// Nodes may share the folder.
		name := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", node, request.Batch.Sender, piece.File.Path))
		temporary := filepath.Join(filepath.Dir(piece.File.Path), fmt.Sprintf(".sbcast-%x", name[:10]))
		err := write(temporary, piece)
		if err != nil || piece.Discard {
			_ = os.Remove(temporary) // It may never have been made.
		}
		if errno, isErrno := errors.AsType[syscall.Errno](err); isErrno {
			err = errors.New((&spawn.Error{Errno: errno}).Reason())
		}
		if err != nil {
			return api.Errorf(api.CodeBadRequest, "%s: %v", piece.File.Path, err)
		}
	}
	return nil
}

func write(temporary string, piece *stepio.Piece) error {
	if piece.Discard {
		return nil
	}
	data, err := unpack(piece)
	if err != nil {
		return err
	}
	flags := os.O_WRONLY | syscall.O_NOFOLLOW
	if piece.Offset == 0 {
		if err := prepare(&piece.File); err != nil {
			return err
		}
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(temporary, flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, piece.Offset)
	if err == nil && piece.Last {
		err = file.Chmod(fs.FileMode(piece.File.Mode).Perm())
	}
	if err = errors.Join(err, file.Close()); err != nil || !piece.Last {
		return err
	}
	if f := &piece.File; f.ModTime != 0 {
		if err := os.Chtimes(temporary, time.Unix(0, f.AccessTime), time.Unix(0, f.ModTime)); err != nil {
			return err
		}
	}
	return os.Rename(temporary, piece.File.Path)
}

// prepare refuses early what could not be finished. A file that appears later is replaced, since
// another node with the same folder may have written it.
func prepare(file *stepio.File) error {
	switch info, err := os.Stat(file.Path); {
	case errors.Is(err, fs.ErrNotExist) && file.MakeFolder:
		return os.MkdirAll(filepath.Dir(file.Path), 0o700)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return syscall.EISDIR
	case !file.Force:
		return syscall.EEXIST
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	}
	return nil
}

func unpack(piece *stepio.Piece) ([]byte, error) {
	if !piece.Compressed {
		return piece.Data, nil
	}
	data := make([]byte, stepio.MaxPieceBytes)
	size, err := lz4.UncompressBlock(piece.Data, data)
	if err != nil {
		return nil, fmt.Errorf("a compressed piece is damaged, or would exceed %d bytes", len(data))
	}
	return data[:size], nil
}
