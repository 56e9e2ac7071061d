package progress

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestABarIsDrawnOnATerminalOnly(t *testing.T) {
	var logged strings.Builder
	if err := Frames(&logged, "copying", 10).Add(3); err != nil || logged.Len() > 0 {
		t.Errorf("a log got %q, %v", &logged, err)
	}

	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no terminals here:", err)
	}
	defer screen.Close() //nolint:errcheck // It is only read.
	number, _ := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	_ = unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0) // If either fails, so does opening.
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close() //nolint:errcheck // All that was written has been read.
	_ = Frames(terminal, "copying", 10).Add(3)
	fmt.Fprintln(terminal)
	if drawn, _ := bufio.NewReader(screen).ReadString('\n'); !strings.Contains(drawn, "copying") || !strings.Contains(drawn, "3/10") {
		t.Errorf("the terminal shows %q", drawn)
	}
}
