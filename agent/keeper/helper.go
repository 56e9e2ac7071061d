package keeper

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/sluice-hpc/sluice/agent/filedrop"
	"github.com/sluice-hpc/sluice/agent/oci"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// The keeper never opens a user's file. It runs its own program as the user, with one of these
// words and further arguments in place of its folder.
const (
	helperCopy      = "append-to"
	helperBroadcast = "broadcast-on"
	helperContainer = "contain"
	helperAround    = "around"
)

// maxComplaintBytes bounds what is read from a helper.
const maxComplaintBytes = 8 << 10

// helperCommand names the program by a link that lasts through an upgrade, and that any user can follow.
func helperCommand(words ...string) []string {
	return slices.Concat([]string{"/proc/self/exe"}, os.Args[1:len(os.Args)-1], words)
}

func runHelper(p *spawn.Plan, job, argument string) error {
	argv := helperCommand(job, argument)
	p.Exec(argv[:1], argv, nil, "")
	return p.Run(new(atomic.Int32))
}

func helperMain(job string, args []string) int {
	var err error
	status := 0
	switch job {
	case helperAround:
		status, err = runAround(args[0], args[1], args[2:])
	case helperContainer:
		return oci.Main(args)
	case helperCopy:
		err = appendTo(args[0])
	case helperBroadcast:
		var request stepio.BroadcastRequest
		if err = readFrame(bufio.NewReader(os.Stdin), &request); err == nil {
			err = writeFrames(os.Stdout, &api.Refusal{Error: filedrop.Write(args[0], &request)})
		}
	default:
		err = fmt.Errorf("the keeper has no helper named %q", job)
	}
	if err != nil {
		fmt.Fprint(os.Stderr, errorLine(err.Error()))
		if job != helperAround {
			return 1
		}
	}
	return status
}

func appendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return fmt.Errorf("Could not open output file: %w", err)
	}
	// Other nodes may append too, so each write is of whole lines where it can be.
	lines, out := bufio.NewReaderSize(os.Stdin, 2*stepio.MaxLineBytes), []byte(nil)
	for err == nil {
		var line []byte
		if line, err = lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		}
		if out = append(out, line...); lines.Buffered() == 0 || len(out) >= bufferBytes {
			if _, err := file.Write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
	return file.Close()
}
