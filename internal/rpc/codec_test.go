package rpc

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// pack is the MessagePack for a JSON text.
var pack = golden.Packed

const sample = `{"key": "k", "jobs": [{"script": "#!/bin/sh\n\"]}\\", "time": 90, "mem": "4G", "requeue": false, "args": null, "env": ["A=é"]}, {}]}`

func TestBothEncodingsMeanTheSame(t *testing.T) {
	want := api.SubmitRequest{Key: "k", Jobs: []api.JobRequest{
		{Script: "#!/bin/sh\n\"]}\\", Time: "90", Mem: "4G", Requeue: new(false), Env: []string{"A=é"}}, {},
	}}
	for name, body := range map[string][]byte{
		"JSON":                []byte(sample),
		"JSON from Windows":   []byte("\ufeff\r\n\t " + sample + "\r\n"),
		"JSON, a key escaped": []byte(strings.Replace(sample, "key", `k\u0065y`, 1)),
		"MessagePack":         pack(t, strings.Replace(sample, `"args": null,`, "", 1)),
	} {
		var got api.SubmitRequest
		if err := decode(body, &got); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFlawsAreNamedInBothEncodings(t *testing.T) {
	for text, want := range map[string]string{
		`{"job": []}`:                       `unknown field "job"`,
		`{"Jobs": []}`:                      `unknown field "Jobs"`,
		`{"jobs": [{}, {"user": "root"}]}`:  `jobs[1]: unknown field "user"`,
		`{"jobs": {}}`:                      `jobs: expected a list`,
		`{"jobs": [[]]}`:                    `jobs[0]: expected an object`,
		`{"jobs": [{"ntasks": "2"}]}`:       `jobs[0].ntasks: expected a whole number`,
		`{"jobs": [{"time": 1.5}]}`:         `jobs[0].time: expected a string or a whole number`,
		`{"jobs": [{"hold": 1}]}`:           `jobs[0].hold: expected true or false`,
		`{"jobs": [{"env": ["A=1", [1]]}]}`: `jobs[0].env[1]: expected a string`,
		`{"jobs": [` + strings.Repeat("{},", api.MaxJobsPerRequest) + `{}]}`: `jobs: more than 10000 items`,
	} {
		for _, body := range [][]byte{[]byte(text), pack(t, text)} {
			if err := decode(body, new(api.SubmitRequest)); err == nil || err.Message != "Invalid request: "+want {
				t.Errorf("%.40q: got %v, want %s", body, err, want)
			}
		}
	}
}

func TestMalformedBodiesAreRefusedCheaply(t *testing.T) {
	jobs := slices.Clip(msgp.AppendString(msgp.AppendMapHeader(nil, 1), "jobs"))
	for _, c := range []struct {
		body []byte
		want string
	}{
		{[]byte("hello"), "expected a JSON object or a MessagePack map"},
		{[]byte(`{"jobs": [}`), "bad JSON at byte 11"},
		{[]byte("{\"key\": \"caf\xe9\"}"), "must be UTF-8"},
		{[]byte(`{} {}`), "bad JSON at byte 4"},
		{[]byte(`{"jobs": [{"nice": 99999999999999999999}]}`), "out of range"},
		{[]byte(`{"jobs": ` + strings.Repeat("[", 100_000)), "bad JSON"},
		{[]byte(`{"jobs": [` + strings.Repeat("null,", 500_000) + `0]}`), "more than 10000 items"},
		{msgp.AppendArrayHeader(jobs, 1<<31), "more than 10000 items"},
		{msgp.AppendArrayHeader(jobs, 10_000), "cut short"},
		{append(jobs, bytes.Repeat([]byte{0x91}, 100_000)...), "expected an object"},
		{append(pack(t, `{}`), 0), "1 bytes follow"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := decode(c.body, new(api.SubmitRequest))
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Message, c.want) {
			t.Errorf("%.40q: got %v, want %s", c.body, err, c.want)
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 2<<20 {
			t.Errorf("%.40q: refusing it took %d bytes", c.body, spent)
		}
	}
}

// Whatever is accepted must be a request in good standing: one that is accepted again once re-encoded.
func TestDamagedBodiesAreRefusedOrSound(t *testing.T) {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for _, original := range [][]byte{[]byte(sample), pack(t, sample)} {
		for range 10_000 {
			body := slices.Clone(original)
			body[random.IntN(len(body))] = byte(random.Uint32())
			if random.IntN(4) == 0 {
				body = body[:random.IntN(len(body))]
			}
			var first, second api.SubmitRequest
			if decode(body, &first) != nil {
				continue
			}
			again, _ := first.MarshalMsg(nil)
			if err := decode(again, &second); err != nil || len(first.Jobs) != len(second.Jobs) {
				t.Fatalf("%q was accepted, but not once re-encoded: %v", body, err)
			}
		}
	}
}

func BenchmarkDecode100Jobs(b *testing.B) {
	text := `{"jobs": [` + strings.Repeat(`{"script": "#!/bin/sh\ntrue", "name": "a", "hold": true},`, 99) + `{}]}`
	for name, body := range map[string][]byte{"JSON": []byte(text), "MessagePack": pack(b, text)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := decode(body, new(api.SubmitRequest)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestListsInListsCannotStandForGigabytes(t *testing.T) {
	text := func(records int) string {
		record := `{"steps": [` + strings.Repeat("{},", 999) + `{}]}`
		return `{"records": [` + strings.Repeat(record+",", records-1) + record + `]}`
	}
	for records, refused := range map[int]bool{100: false, 1000: true} {
		for _, body := range [][]byte{[]byte(text(records)), pack(t, text(records))} {
			if err := decode(body, new(api.ImportRequest)); (err != nil) != refused || refused && err.Code != api.CodeTooLarge {
				t.Errorf("%d records of 1000 empty steps, in %d bytes: got %v", records, len(body), err)
			}
		}
	}
}
