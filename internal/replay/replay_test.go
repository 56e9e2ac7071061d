package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit/audittest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var admin = Asker{User: "root", Admin: true}

func open(t *testing.T, log *audittest.Log) *Export {
	t.Helper()
	export, err := OpenExport(bytes.NewReader(audittest.Export(t, log.Frames)))
	if err != nil {
		t.Fatal(err)
	}
	return export
}

// list reads each page from a new replayer, as from another gateway.
func list(ctx context.Context, export *Export, who Asker, request api.AuditRequest) (told []api.AuditEvent, pages int, err error) {
	for {
		page, err := New(export, 1).Audit(ctx, who, &request, export.Present)
		if err != nil {
			return nil, pages, err
		}
		told, pages, request.After = append(told, page.Events...), pages+1, page.Next
		if page.AtHead || page.Next == "" {
			return told, pages, nil
		}
	}
}

// history has ann's job 1, and bob's array 2, whose first task has the id 3.
func history(t *testing.T) *Export {
	t.Helper()
	array := audittest.Submit(2, "bob")
	array.Array = &api.ArraySpec{Tasks: "7-9"}
	return open(t, audittest.New(t).
		Add(audittest.Submit(1, "ann")).
		Add(array).
		Add(audittest.Allocate(1, "n1", 1)).
		Add(&events.ArraySplit{Job: 2, Tasks: "7"}, audittest.Allocate(3, "n2", 1)).
		Add(&events.RequestRefused{User: "bob", Op: "cancel", Jobs: []string{"1"}}).
		Add(&events.RequestRefused{User: "eve", Op: "update_nodes", Nodes: "n[2-9]"}).
		Add(audittest.Finish(1)).
		Add(audittest.Finish(3)))
}

func TestFiltersAndRights(t *testing.T) {
	export, ann := history(t), Asker{User: "ann"}
	at := func(seq uint64) *api.Moment { return &api.Moment{Millis: audittest.TimeOf(seq).UnixMilli()} }
	for i, c := range []struct {
		who    Asker
		filter api.AuditFilter
		after  string
		// want is the frames of the events, or the refusal's code.
		want string
	}{
		{admin, api.AuditFilter{}, "", "1 1 2 3 4 5 5 6 7 8 9"},
		{admin, api.AuditFilter{Since: at(6), Until: at(8)}, "", "6 7 8"},
		{admin, api.AuditFilter{Since: &api.Moment{Sequence: 3}, Until: &api.Moment{Sequence: 4}}, "", "3 4"},
		{admin, api.AuditFilter{Since: at(99)}, "", ""},
		{admin, api.AuditFilter{Users: []string{"bob"}}, "", "3 5 5 6 9"},
		{admin, api.AuditFilter{Nodes: "n2"}, "", "5 7 9"},
		{admin, api.AuditFilter{Kinds: []string{"job_finished"}, Users: []string{"ann"}}, "", "8"},
		{admin, api.AuditFilter{Kinds: []string{"nonsense"}}, "", "bad_request"},
		{admin, api.AuditFilter{Job: "2_7"}, "", "3 5 9"},
		{admin, api.AuditFilter{Job: "3"}, "", "3 5 9"},
		{admin, api.AuditFilter{Job: "2_8"}, "", "3"},
		{admin, api.AuditFilter{Job: "2_6"}, "", "invalid_job_id"},
		{admin, api.AuditFilter{Job: "5"}, "", "invalid_job_id"},
		{admin, api.AuditFilter{}, "nonsense", "bad_request"},
		{ann, api.AuditFilter{Job: "1"}, "", "2 4 6 8"},
		{ann, api.AuditFilter{Job: "2"}, "", "access_denied"},
		{ann, api.AuditFilter{Job: "3"}, "", "access_denied"},
		{ann, api.AuditFilter{Users: []string{"ann"}}, "", "access_denied"},
		{ann, api.AuditFilter{Job: "1"}, cursor{after: 2, family: 2, task: -1}.String(), ""},
	} {
		told, _, err := list(t.Context(), export, c.who, api.AuditRequest{Filter: c.filter, After: c.after})
		var got []string
		for _, event := range told {
			got = append(got, fmt.Sprint(event.Sequence))
		}
		if refusal, is := errors.AsType[*api.Error](err); is {
			got, err = []string{string(refusal.Code)}, nil
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("case %d: got %v, %v, want %s", i, got, err, c.want)
		}
	}
}

func TestPagesTellEachEventOnce(t *testing.T) {
	const jobs = 6000
	log := audittest.New(t)
	var frame []events.Event
	for id := uint64(1); id <= jobs; id++ {
		job := audittest.Submit(id, "ann")
		job.Spec.SubmitLine = strings.Repeat("x", 300)
		// The last frame is larger than a page.
		if frame = append(frame, job); id < 600 || id == jobs {
			log, frame = log.Add(frame...), nil
		}
	}
	export := open(t, log)
	told, pages, err := list(t.Context(), export, admin, api.AuditRequest{Filter: api.AuditFilter{Kinds: []string{"job_submitted"}}})
	if err != nil || len(told) != jobs || pages < 2 {
		t.Fatalf("%d events in %d pages: %v", len(told), pages, err)
	}
	for i, event := range told {
		if event.Job != fmt.Sprint(i+1) {
			t.Fatalf("event %d is %+v", i, event)
		}
	}
	for _, id := range []string{"1", "255", "256", "599", "600"} {
		told, _, err := list(t.Context(), export, admin, api.AuditRequest{Filter: api.AuditFilter{Job: api.Value(id)}})
		if err != nil || len(told) != 1 || told[0].Job != id {
			t.Errorf("the story of job %s: %+v, %v", id, told, err)
		}
	}
}

func TestTheStateAtAMoment(t *testing.T) {
	export := history(t)
	past, fourth := New(export, 1), audittest.TimeOf(4).UnixMilli()
	for at, want := range map[api.Moment]string{
		{Sequence: 3}:            "PENDING",
		{Sequence: 4}:            "RUNNING",
		{Sequence: 9}:            "COMPLETED",
		{Millis: fourth - 1}:     "PENDING",
		{Millis: fourth}:         "RUNNING",
		{Millis: 1}:              "had not started",
		{Sequence: 10}:           "the log ends at frame 9",
		{Millis: fourth * 2}:     "has not come yet",
		{Sequence: 1, Millis: 1}: "not both",
	} {
		state, _, err := past.State(t.Context(), "ann", at, export.Present)
		got := fmt.Sprint(err)
		if err == nil {
			got = string(state.Job(1).State)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v: got %s, want %s", at, got, want)
		}
	}
}

func TestUsersTakeTurnsAtReplaying(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, proceed := newGate(1), make(chan struct{})
		var order []string
		for _, user := range append(slices.Repeat([]string{"flood"}, maxInLinePerUser+1), "ann") {
			go func() {
				leave, err := g.enter(t.Context(), user)
				if err != nil {
					order = append(order, "refused")
					return
				}
				defer leave()
				<-proceed
				order = append(order, user)
			}()
			synctest.Wait()
		}
		close(proceed)
		if synctest.Wait(); strings.Join(order, " ") != "refused flood ann flood flood flood" || len(g.byUser) > 0 {
			t.Errorf("got %v, and %d users stay in line", order, len(g.byUser))
		}
	})
}
