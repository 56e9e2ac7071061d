// Package progress draws progress bars, on a terminal only: a log file gets the lines around them.
package progress

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Bar returns a bar that vanishes when it is finished.
func Bar(out io.Writer, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		out = io.Discard
	}
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(out), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())...)
}

// Bytes returns a bar that counts bytes.
func Bytes(out io.Writer, total int64) *progressbar.ProgressBar {
	return Bar(out, total, progressbar.OptionShowBytes(true))
}

// Frames returns a bar that counts the frames of the log.
func Frames(out io.Writer, doing string, total uint64) *progressbar.ProgressBar {
	return Bar(out, int64(total), progressbar.OptionSetDescription(doing), progressbar.OptionShowCount())
}
