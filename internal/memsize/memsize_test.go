package memsize

import (
	"strings"
	"testing"
)

// The expected texts are what Slurm's squeue shows for each --mem.
func TestParseAndFormat(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "1500K": "2M", "1500": "1500M", "1024": "1G", "1536": "1.50G", "2gb": "2G", "1t": "1T", "1049088": "1.00T",
	} {
		if mib, err := Parse(text); err != nil || Format(mib) != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, Format(mib), err, want)
		}
	}
	for _, text := range []string{"", "G", "-1", "1.5G", "10b", "1P", "4GiB", "4 G", "9999999T", strings.Repeat("9", 400)} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%.20q) succeeded", text)
		}
	}
}

func TestStyles(t *testing.T) {
	for _, c := range []struct {
		style  Style
		amount float64
		unit   Unit
		want   string
	}{
		{Style{}, 700, Bytes, "700"},
		{Style{}, 1300 << 10, Bytes, "1300K"},
		{Style{Round: true}, 1500, MiB, "1.46G"},
		{Style{NoConvert: true}, 2048, MiB, "2048M"},
		{Style{Unit: GiB}, 100, MiB, "0.10G"},
		{Style{Unit: KiB}, 2, MiB, "2048K"},
	} {
		if got := c.style.Format(c.amount, c.unit); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
