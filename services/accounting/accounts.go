package accounting

import (
	"context"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// AccountsOptions is what KeepAccounts runs on.
type AccountsOptions struct {
	// Conn is a connection to the account of users.
	Conn   *nats.Conn
	Fold   *live.Fold
	Logger *slog.Logger
	// Ready is called once requests are being taken.
	Ready func()
}

// KeepAccounts takes changes to accounts, users, associations and QOS, until ctx ends or another
// instance takes over. They live in the log, so it needs no database.
func KeepAccounts(ctx context.Context, o AccountsOptions) error {
	if err := o.Fold.Await(ctx, (*cluster.State).Configured); err != nil {
		return err
	}
	w, err := writer.TakeOver(ctx, o.Fold, events.Accounting, o.Logger)
	if err != nil {
		return err
	}
	inbox := writer.NewInbox[*Change]()
	stop, err := rpc.Routes{api.OpChangeAccounts: func(call *rpc.Call) error {
		change, err := readChange(call)
		if err != nil {
			return err
		}
		return inbox.Put(call.Caller, call.Size(), change)
	}}.Serve(o.Conn, rpc.ServeUsers)
	if err != nil {
		return err
	}
	defer stop()
	o.Ready()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-inbox.Ready():
			if err := writer.Each(ctx, w, inbox.Take(), (*Change).Decide); writer.Fatal(err) {
				return err
			}
		}
	}
}

// Change is a request to change the records.
type Change struct {
	writer.Request
	By   events.Actor
	Body api.ChangeAccountsRequest
}

func readChange(call *rpc.Call) (*Change, error) {
	c := new(Change)
	if err := call.Decode(&c.Body); err != nil {
		return nil, err
	}
	account, err := caller.Lookup(call.Caller)
	if err != nil {
		return nil, err
	}
	c.By = events.Actor{User: account.User, UID: account.UID}
	c.Request, err = writer.NewRequest(call, c.Body.Key)
	return c, err
}

// Decide needs a round of its own.
func (c *Change) Decide(state *cluster.State, round *writer.Round) {
	if round.Repeat(c.Request, &api.ChangeAccountsReply{}) {
		return
	}
	outcome, refusal := roster.Edit(state.Book(), state.Ledger().Catalog, state.Rights(c.By.User), &c.Body)
	if refusal == nil {
		refusal = stillNeeded(state, outcome)
	}
	if refusal != nil {
		c.Refuse(refusal)
		return
	}
	before := round.Builder
	outcome.Change.By, outcome.Reset.By = c.By, c.By
	if !outcome.Change.Put.Empty() || !outcome.Change.Remove.Empty() {
		round.Add(&outcome.Change)
	}
	if len(outcome.Reset.Associations)+len(outcome.Reset.QOS) > 0 {
		round.Add(&outcome.Reset)
	}
	if !round.Empty() {
		round.Remember(c.Request, &outcome.Reply)
	}
	if round.Overflowing() {
		c.Refuse(api.Errorf(api.CodeTooLarge, "The change does not fit in one frame of the log; make it in parts"))
	}
	if round.Overflowing() || c.Body.DryRun {
		round.Undo(before, c.Request)
	}
	round.Answer(c, &outcome.Reply)
}

// stillNeeded refuses to take an association or a QOS from an unfinished job. One that is submitted
// just then waits, with the reason InvalidAccount or InvalidQOS.
func stillNeeded(state *cluster.State, outcome *roster.Outcome) *api.Error {
	if outcome.Change.Remove.Empty() {
		return nil
	}
	before, after := state.Book(), outcome.Book
	for job := range state.Jobs() {
		if job.State.Finished() {
			continue
		}
		for _, partition := range job.Spec.Partitions {
			a := before.AssociationFor(job.Owner.User, job.Spec.Account, partition)
			if a != nil && after.Association(a.Key) == nil || before.Account(job.Spec.Account) != nil && after.Account(job.Spec.Account) == nil ||
				before.QOS(job.Spec.QOS) != nil && after.QOS(job.Spec.QOS) == nil {
				return api.Errorf(api.CodeInUse, "Job(s) active, cancel job(s) before remove").
					WithDetail("job %d of %s is in account %s, with QOS %s", job.ID, job.Owner.User, job.Spec.Account, job.Spec.QOS)
			}
		}
	}
	return nil
}
