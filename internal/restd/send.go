package restd

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice-hpc/sluice/internal/document"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
)

const (
	jsonType = "application/json"
	yamlType = "application/x-yaml"
	// compressFromBytes spares short answers the cost of starting a compressor.
	compressFromBytes = 16 << 10
)

// recipient is a client that waits for an answer.
type recipient struct {
	http.ResponseWriter
	format     document.Format
	compressed bool
	// begun says that the status has been sent, and lost that the client has gone.
	begun, lost bool
}

func newRecipient(w http.ResponseWriter, r *http.Request) *recipient {
	to := &recipient{ResponseWriter: w, compressed: preference(r.Header.Get("Accept-Encoding"), func(name string) bool { return name == "gzip" }) > 0}
	accept := r.Header.Get("Accept")
	if preference(accept, isYAML) > preference(accept, func(name string) bool { return name == jsonType }) {
		to.format = document.YAML
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("Vary", "Accept, Accept-Encoding")
	return to
}

func isYAML(mediaType string) bool { return strings.HasSuffix(mediaType, "yaml") }

// preference is the highest weight that a header such as Accept gives to the names that are wanted.
func preference(header string, wanted func(name string) bool) (best float64) {
	for item := range strings.SplitSeq(strings.ToLower(header), ",") {
		name, parameters, _ := strings.Cut(item, ";")
		weight := 1.0
		if _, q, weighted := strings.Cut(parameters, "q="); weighted {
			weight, _ = strconv.ParseFloat(strings.TrimSpace(q), 64) // An unreadable one counts as a refusal.
		}
		if wanted(strings.TrimSpace(name)) {
			best = max(best, weight)
		}
	}
	return best
}

// audience is the recipients of one answer. They agree on its format.
type audience struct {
	members []*recipient
	// pace, if set, slows a long answer down.
	pace   *pacer
	status int
	packer *gzip.Writer
	chunks int
}

var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return packer
}}

func (a *audience) send(status int, answer *slurmdata.Answer) error {
	a.status = status
	return a.finish(answer.Write(a, a.members[0].format))
}

func (a *audience) finish(err error) error {
	if a.packer != nil {
		if err == nil {
			err = a.packer.Close()
		}
		packers.Put(a.packer)
	}
	return err
}

func (a *audience) begin(compress bool) {
	if compress {
		a.packer = packers.Get().(*gzip.Writer)
		a.packer.Reset(fanOut{a})
	}
	for _, to := range a.members {
		if to.Header().Set("Content-Type", jsonType); to.format == document.YAML {
			to.Header().Set("Content-Type", yamlType)
		}
		if to.begun = true; compress {
			to.Header().Set("Content-Encoding", "gzip")
		}
		to.WriteHeader(a.status)
	}
}

func (a *audience) Write(chunk []byte) (int, error) {
	if a.chunks++; a.chunks == 1 {
		a.begin(a.members[0].compressed && len(chunk) >= compressFromBytes)
	}
	if a.spend(len(chunk)); a.packer != nil {
		return a.packer.Write(chunk)
	}
	return fanOut{a}.Write(chunk)
}

// spend lets the first chunk go at once, so that short answers never wait.
func (a *audience) spend(bytes int) {
	if a.pace != nil && a.chunks > 1 {
		a.pace.spend(bytes)
	}
}

// fanOut writes to every member that is still there.
type fanOut struct{ *audience }

// sendsPerRendering is how many times a byte can be sent for what it costs to make it.
const sendsPerRendering = 4

func (f fanOut) Write(data []byte) (int, error) {
	sent := 0
	for _, to := range f.members {
		if to.lost {
			continue
		}
		_ = http.NewResponseController(to.ResponseWriter).SetWriteDeadline(time.Now().Add(front.WriteTimeout))
		_, err := to.Write(data)
		if to.lost = err != nil; !to.lost {
			sent++
		}
	}
	if f.spend(sent * len(data) / sendsPerRendering); sent == 0 {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}
