// Package submission is the service that takes new jobs. It validates them, stores their scripts
// and environments, gives them ids, and acknowledges them once they are in the log.
package submission

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/sitelua"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Options is what the service runs on.
type Options struct {
	// Conn is a connection to the account of users and agents.
	Conn     *nats.Conn
	Fold     *live.Fold
	Payloads *payloads.Store
	// Secret keys the hashes of payloads.
	Secret []byte
	// LuaCommand is an argv whose further arguments reach sitelua.Main.
	LuaCommand []string
	Logger     *slog.Logger
	// Ready is called once requests are being taken.
	Ready func()
}

type service struct {
	Options
	writer  *writer.Writer
	inbox   *writer.Inbox[received]
	imports *writer.Inbox[*Import]
	filter  *sitelua.Filter
	// screens has an entry for each request that is with the site's scripts.
	screens chan struct{}
}

// received is a request that has been read, and not yet looked at.
type received struct {
	request  writer.Request
	body     *api.SubmitRequest
	account  caller.Account
	screened []screening
}

// Run serves until ctx ends or another instance takes over.
func Run(ctx context.Context, options Options) error {
	w, err := writer.TakeOverOnceConfigured(ctx, options.Fold, events.Submission, options.Logger)
	if err != nil {
		return err
	}
	s := &service{
		Options: options, writer: w, inbox: writer.NewInbox[received](), imports: writer.NewInbox[*Import](),
		filter: sitelua.NewFilter(options.Logger), screens: make(chan struct{}, maxScreening),
	}
	receive := func(call *rpc.Call) error { return s.receive(ctx, call) }
	stop, err := rpc.Routes{api.OpSubmit: receive, api.OpImport: s.receiveImport}.Serve(s.Conn, rpc.ServeUsers)
	if err != nil {
		return err
	}
	defer stop()
	denials := newRecorder()
	stopHearing, err := denial.Listen(s.Conn, denials.hear)
	if err != nil {
		return err
	}
	defer stopHearing()
	s.Payloads.Forget() // Another instance may have sealed what this process once stored.
	sealing := time.NewTicker(sealInterval)
	defer sealing.Stop()
	options.Ready()
	for !writer.Fatal(err) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-sealing.C:
			err = s.seal(ctx)
		case <-denials.alarm.C:
			err = s.logDenials(ctx, denials)
		case <-s.imports.Ready():
			err = writer.Each(ctx, s.writer, s.imports.Take(), (*Import).Decide)
		case <-s.inbox.Ready():
			err = s.handle(ctx, s.inbox.Take())
		}
	}
	return err
}

func (s *service) receive(ctx context.Context, call *rpc.Call) error {
	body := api.SubmitRequest{Jobs: spareRequests.get(0)}
	if err := call.Decode(&body); err != nil {
		return err
	}
	switch {
	case len(body.Jobs) == 0:
		return api.Errorf(api.CodeBadRequest, `the request has no "jobs"`)
	case len(body.Jobs) > api.MaxJobsPerRequest:
		return api.Errorf(api.CodeTooLarge, "a request may submit at most %d jobs", api.MaxJobsPerRequest)
	}
	request, account, err := writer.Identify(call, body.Key)
	if err != nil {
		return err
	}
	return s.enqueue(ctx, received{request: request, body: &body, account: account}, call.Size())
}

func (s *service) handle(ctx context.Context, batch []received) error {
	if len(batch) == 0 {
		return nil
	}
	err := s.Fold.Sync(ctx)
	submissions := s.check(batch)
	defer release(batch, submissions)
	var stored payloads.Refs
	if err == nil {
		stored, err = s.Payloads.Put(ctx, Payloads(submissions))
	}
	for err == nil && len(submissions) > 0 {
		var round *writer.Round
		s.Fold.Read(func(state *cluster.State, now time.Time) {
			round = writer.NewRound(state)
			submissions = Decide(state, now, round, submissions, stored)
		})
		err = s.writer.Commit(ctx, round)
	}
	for _, submission := range submissions {
		submission.Refuse(writer.Unavailable(err))
	}
	return err
}

// release comes once the requests have been answered.
func release(batch []received, submissions []*Submission) {
	for i := range batch {
		spareRequests.put(batch[i].body.Jobs)
		spareCandidates.put(submissions[i].jobs)
	}
}

func (s *service) check(batch []received) []*Submission {
	var rules *jobspec.Rules
	var now time.Time
	s.Fold.Read(func(state *cluster.State, busTime time.Time) { rules, now = state.Rules(), busTime })
	submissions := make([]*Submission, len(batch))
	for i, next := range batch {
		from := Submitter{next.account, payloads.NewHasher(s.Secret, next.account.User)}
		from.Admin = rules.Book.Rights(from.User, rules.Site.Config).Operator()
		submissions[i] = Check(next.request, next.body, from, rules, now)
		submissions[i].heed(next.screened)
	}
	return submissions
}
