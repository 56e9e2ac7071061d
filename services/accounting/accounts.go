package accounting

import (
	"context"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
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

// KeepAccounts takes changes to accounts, users, associations and QOS, and users' revocations and presets,
// until ctx ends or another instance takes over. They live in the log, so it needs no database.
func KeepAccounts(ctx context.Context, o AccountsOptions) error {
	w, err := writer.TakeOverOnceConfigured(ctx, o.Fold, events.Accounting, o.Logger)
	if err != nil {
		return err
	}
	inbox := writer.NewInbox[decider]()
	queue := func(read func(*rpc.Call) (decider, error)) func(*rpc.Call) error {
		return func(call *rpc.Call) error {
			request, err := read(call)
			if err != nil {
				return err
			}
			return inbox.Put(call.Caller, call.Size(), request)
		}
	}
	stop, err := rpc.Routes{
		api.OpChangeAccounts: queue(readChange), api.OpRevoke: queue(readRevoke), api.OpSavePreset: queue(readPresetChange),
	}.Serve(o.Conn, rpc.ServeUsers)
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
			if err := writer.Each(ctx, w, inbox.Take(), decider.Decide); writer.Fatal(err) {
				return err
			}
		}
	}
}

// decider is a request that needs a round of its own.
type decider interface {
	writer.Responder
	Decide(*cluster.State, *writer.Round)
}

// Asked is a request and who made it.
type Asked struct {
	writer.Request
	By events.Actor
}

// read decodes a call into body, whose field key is.
func (a *Asked) read(call *rpc.Call, body rpc.Message, key *string) error {
	if err := call.Decode(body); err != nil {
		return err
	}
	request, account, err := writer.Identify(call, *key)
	*a = Asked{request, events.Actor{User: account.User, UID: account.UID}}
	return err
}

// Change is a request to change the records.
type Change struct {
	Asked
	Body api.ChangeAccountsRequest
}

func readChange(call *rpc.Call) (decider, error) {
	c := new(Change)
	return c, c.read(call, &c.Body, &c.Body.Key)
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
