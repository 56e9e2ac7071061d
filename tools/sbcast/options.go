package sbcast

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/bcast"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const (
	// minPieceBytes keeps a large file from taking millions of requests.
	minPieceBytes = 4 << 10
	// maxFanout bounds the pieces that are in memory at once.
	maxFanout = 64
)

type options struct {
	bcast.Choices
	bcast.Delivery
	job     string
	nodes   []string
	verbose bool
}

func (o *options) table() getopt.Table {
	return append(getopt.Table{
		{
			Long: "compress", Short: 'C', Arg: "type", Optional: true, Env: []string{"SBCAST_COMPRESS"}, Set: o.SetCompress,
			Help: `compress the file on its way, unless the type is "none"; every other type means LZ4`,
		},
		{
			Long: "exclude", Arg: "folders", Env: []string{"SBCAST_EXCLUDE"}, Set: o.SetExclude,
			Help: "the folders whose libraries are not sent, or NONE (default: BcastExclude)",
		},
		{
			Long: "fanout", Aliases: []string{"treewidth"}, Short: 'F', Arg: "number", Env: []string{"SBCAST_FANOUT"},
			Help: "how many nodes are sent to at once (default 8, at most 64)", Set: getopt.Parsed(&o.Tuning.Fanout, parseFanout),
		},
		{Long: "force", Short: 'f', Env: []string{"SBCAST_FORCE"}, Help: "replace files that are there", Set: getopt.Flag(&o.Force)},
		{
			Long: "jobid", Short: 'j', Arg: "job[+component][.step]", Env: []string{"SLURM_JOB_ID"}, Set: getopt.String(&o.job),
			Help: "send to the nodes of this job, or of one of its running steps",
		},
		{Long: "no-allocation", Short: 'Z', Refused: "a node takes files only from the owner of a job on it"},
		{Long: "nodelist", Short: 'w', Arg: "hosts", Help: "send to only these of the job's nodes", Set: getopt.Parsed(&o.nodes, hostlist.Expand)},
		{
			Long: "preserve", Short: 'p', Env: []string{"SBCAST_PRESERVE"}, Set: getopt.Flag(&o.Preserve),
			Help: "keep the times of access and modification; the mode is always kept",
		},
		{
			Long: "send-libs", Arg: "yes|no", Optional: true, Env: []string{"SBCAST_SEND_LIBS"}, Set: o.SetSendLibs,
			Help: "send the program's shared libraries too, to the folder DEST_libs",
		},
		{
			Long: "size", Short: 's', Arg: "bytes", Env: []string{"SBCAST_SIZE"}, Set: getopt.Parsed(&o.Tuning.PieceBytes, parseSize),
			Help: "the size of each piece, brought within 4k to 4m (default 4m)",
		},
		{
			Long: "timeout", Short: 't', Arg: "seconds", Env: []string{"SBCAST_TIMEOUT"}, Set: getopt.Parsed(&o.Tuning.Patience, parseTimeout),
			Help: "how long a node may fail to answer (default 60)",
		},
		{Long: "verbose", Short: 'v', Help: "say what is sent where", Set: getopt.Flag(&o.verbose)},
	}, cli.HelpOptions('h')...)
}

func parseFanout(text string) (int, error) {
	if strings.EqualFold(text, "off") {
		return maxFanout, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("--fanout takes a number, not %.40q", text)
	}
	return min(int(n), maxFanout), nil
}

func parseSize(text string) (int, error) {
	digits := strings.TrimRight(text, "kKmM")
	unit := map[string]uint64{"": 1, "k": 1 << 10, "m": 1 << 20}[strings.ToLower(text[len(digits):])]
	n, err := strconv.ParseUint(digits, 10, 40)
	if err != nil || unit == 0 {
		return 0, fmt.Errorf("--size takes a number and then k or m, not %.40q", text)
	}
	return int(min(max(n*unit, minPieceBytes), stepio.MaxPieceBytes)), nil
}

func parseTimeout(text string) (time.Duration, error) {
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("--timeout takes a number of seconds, not %.40q", text)
	}
	return time.Duration(seconds) * time.Second, nil
}
