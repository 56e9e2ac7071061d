package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestSchemasAreCurrent(t *testing.T) {
	t.Chdir("../..")
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join(outputDir, name)); !bytes.Equal(got, want) {
			t.Errorf("schemas/json/%s is out of date: run go generate ./schemas", name)
		}
	}
	present, _ := filepath.Glob(filepath.Join(outputDir, "*.json"))
	for _, path := range present {
		if files[filepath.Base(path)] == nil {
			t.Errorf("schemas/%s describes no message", path)
		}
		if _, err := jsonschema.NewCompiler().Compile(path); err != nil {
			t.Error(err)
		}
	}
}

func TestSchemasJudgeMessages(t *testing.T) {
	for _, c := range []struct {
		schema, message string
		valid           bool
	}{
		{"submit.request", `{"key": "k1", "jobs": [{"script": "#!/bin/sh\ntrue", "hold": true, "time": 90, "mem": "4G"}]}`, true},
		{"submit.request", `{"jobs": [{"name": "no script"}]}`, false},
		{"submit.request", `{"jobs": [{"script": "#!", "user": "root"}]}`, false},
		{"submit.request", `{"jobs": [{"script": "#!", "time": 1.5}]}`, false},
		{"submit.reply", `{"results": [{"job_id": 41, "new": 1}, {"error": {"code": "newer", "message": "m"}}]}`, true},
		{"jobs.request", `{}`, true},
		{"cancel.request", `{}`, false},
		{"cancel.request", `{"filter": {"ids": [41, "42_[1-3]"]}}`, true},
	} {
		schema := jsonschema.NewCompiler().MustCompile(filepath.Join("../..", outputDir, c.schema+".json"))
		message, err := jsonschema.UnmarshalJSON(strings.NewReader(c.message))
		if err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(message); (err == nil) != c.valid {
			t.Errorf("%s: %s: got %v", c.schema, c.message, err)
		}
	}
}
