package golden

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

// Packed is the MessagePack for a JSON text.
func Packed(t testing.TB, text string) []byte {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	body, err := msgp.AppendIntf(nil, value)
	if err != nil {
		t.Fatal(err)
	}
	return body
}
