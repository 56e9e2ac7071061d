package audit

import (
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// eachKind gives a test an event of every kind, with all of its fields set.
func eachKind(t *testing.T, test func(*testing.T, events.Event)) {
	t.Helper()
	for _, kind := range events.Kinds() {
		t.Run(kind, func(t *testing.T) {
			data, err := os.ReadFile(golden.Path("frame-1/" + kind + ".msgpack"))
			if err != nil {
				t.Fatalf("%v; the tests of package events write it", err)
			}
			frame, err := events.Decode(data)
			if err != nil {
				t.Fatal(err)
			}
			golden.Fill(frame.Events[0])
			test(t, frame.Events[0])
		})
	}
}

func tellAlone(event events.Event) api.AuditEvent {
	return factsBefore(cluster.New(), &events.Entry{Frame: &events.Frame{Events: []events.Event{event}}})[0].tell()
}

func TestEveryKindSaysWhoDidWhat(t *testing.T) {
	eachKind(t, func(t *testing.T, event events.Event) {
		told := tellAlone(event)
		if len(strings.Fields(told.Text)) < 3 || strings.Contains(told.Text, "%!") {
			t.Errorf("it needs a sentence in sentence.go, and has %q", told.Text)
		}
		for field, value := range reflect.ValueOf(event).Elem().Fields() {
			var want, got string
			switch value := value.Interface().(type) {
			case events.Actor:
				want, got = value.User, told.User
			case nodeapi.RunID:
				want, got = strconv.FormatUint(value.Job, 10), told.Job
			case uint64:
				want, got = onlyIf(field.Name == "Job", strconv.FormatUint(value, 10)), told.Job
			}
			if !strings.HasPrefix(got, want) || !strings.Contains(told.Text, want) {
				t.Errorf("its %s is %s, which fact.go must read and the sentence must name: %+v", field.Name, want, told)
			}
		}
	})
}

func setStrings(value reflect.Value, text string) {
	switch kind := value.Kind(); {
	case kind == reflect.String && value.CanSet():
		value.SetString(text)
	case kind == reflect.Pointer:
		setStrings(value.Elem(), text)
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			setStrings(field, text)
		}
	case kind == reflect.Slice:
		for i := range value.Len() {
			setStrings(value.Index(i), text)
		}
	}
}

func TestNoTextBreaksALineOrSteersATerminal(t *testing.T) {
	eachKind(t, func(t *testing.T, event events.Event) {
		setStrings(reflect.ValueOf(event), strings.Repeat("a\n\r\x1b[2J\x00\x7f\u009b\u2028\u202e\xff", 500))
		told := tellAlone(event)
		if strings.ContainsFunc(told.Text+told.User+told.Job+told.Nodes, func(r rune) bool { return !strconv.IsPrint(r) }) {
			t.Errorf("told %.200q", told.Text)
		}
		if len(told.Text) > maxLineBytes+len("...") {
			t.Errorf("told %d bytes", len(told.Text))
		}
	})
}
