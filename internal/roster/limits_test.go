package roster

import "testing"

func TestUnitsOfALimit(t *testing.T) {
	const refused = -2
	for _, c := range []struct {
		tres, text string
		want       int64
	}{
		{"cpu", "5", 5}, {"cpu", "-1", -1}, {"cpu", "2k", 2 << 10}, {"billing", "3M", 3 << 20}, {"billing", "1g", 1 << 30},
		{"gres/bandwidth", "1T", 1 << 40}, {"cpu", "", refused}, {"cpu", "5x", refused}, {"cpu", "9000T", refused},
		{"mem", "500", 500}, {"mem", "2G", 2 << 10}, {"mem", "1tb", 1 << 20},
	} {
		if got, ok := amount(c.tres, c.text); ok != (c.want != refused) || ok && got != c.want {
			t.Errorf("%s=%s: got %d, %v; want %d", c.tres, c.text, got, ok, c.want)
		}
	}
}
