package sitelua

import (
	"fmt"
	"strings"
	"testing"
)

func TestWantedBuffer(t *testing.T) {
	for script, want := range map[string]string{
		"#!/bin/sh\ntrue\n#BB_LUA late":                  "<nil>",
		"#BB_LUAX other":                                 "<nil>",
		"#!/bin/sh\r\n\r\n#BB_LUA copy\r\n":              "&{ 0 0}",
		"#BB_LUA pool=a\n# note\n#BB_LUA\tcapacity=2KiB": "&{a 2048 0}",
		"#BB_LUA pool=a capacity=3gb":                    "&{a 3000000000 0}",
		"#BB_LUA pool=a capacity=7":                      "&{a 7 0}",
		"#BB_LUA capacity=1G":                            "capacity= needs a pool=",
		"#BB_LUA pool=a capacity=-1G":                    "capacity=-1G is not a size",
		"#BB_LUA pool=a capacity=1GG":                    "capacity=1GG is not a size",
		"#BB_LUA pool=a capacity=99999999P":              "capacity=99999999P is not a size",
	} {
		buffer, err := WantedBuffer(script, "BB_LUA")
		got := fmt.Sprint(buffer)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
}
