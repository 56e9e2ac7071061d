package main

import (
	"os"
	"testing"
)

func TestTheFenceIsWhereBreakFenceLooksForIt(t *testing.T) {
	source, err := os.ReadFile("../../" + fenceFile)
	if err != nil {
		t.Fatal(err)
	}
	altered, err := withoutFence(source)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := withoutFence(altered); err == nil {
		t.Error("a source with no fence was not refused")
	}
}
