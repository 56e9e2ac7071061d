package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/agent/batch"
	"github.com/sluice-hpc/sluice/agent/reconcile"
	"github.com/sluice-hpc/sluice/agent/uplink"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// cachedPayloads of the largest size would take 200 MB. Usual ones take a few kB each.
	cachedPayloads = 32
	// A login environment is reused for loginLifetime, so that an array does not log in for each task.
	cachedLogins  = 32
	loginLifetime = 5 * time.Second
	// fetchRetryDelay is the pause after the node service could not be reached for a payload.
	fetchRetryDelay = 250 * time.Millisecond
)

// errTryAgain marks a failure that is not the job's.
var errTryAgain = errors.New("the run cannot be prepared yet")

// preparer looks up what runs need before they can start. That may take long, so it works beside
// the main loop.
type preparer struct {
	node     batch.Node
	hardware *hardware
	conn     *nats.Conn
	log      *slog.Logger
	payloads *lru.Cache[payloadKey, *nodeapi.PayloadReply]
	logins   *lru.Cache[string, login]
	done     chan []reconcile.Preparation
}

type payloadKey struct{ script, env string }

type login struct {
	env     []string
	expires time.Time
}

// needs is the same for runs that have the same batch.Inputs.
type needs struct {
	payloadKey
	owner              api.Owner
	wantsLogin, isStep bool
}

func newPreparer(node batch.Node, hardware *hardware, conn *nats.Conn, log *slog.Logger) *preparer {
	p := &preparer{node: node, hardware: hardware, conn: conn, log: log, done: make(chan []reconcile.Preparation, 64)}
	// Only a size below 1 is an error.
	p.payloads, _ = lru.New[payloadKey, *nodeapi.PayloadReply](cachedPayloads)
	p.logins, _ = lru.New[string, login](cachedLogins)
	return p
}

// start answers on p.done. Runs with the same needs are answered together, and so share a write to
// the journal.
func (p *preparer) start(ctx context.Context, orders []nodeapi.Order) {
	groups := map[needs][]nodeapi.Order{}
	for _, order := range orders {
		l := order.Launch
		n := needs{payloadKey{l.ScriptHash, l.EnvHash}, l.Job.Owner, l.Job.Spec.GetUserEnv, l.Step != nil}
		groups[n] = append(groups[n], order)
	}
	for n, group := range groups {
		go func() {
			select {
			case p.done <- p.prepare(ctx, n, group):
			case <-ctx.Done():
			}
		}()
	}
}

func (p *preparer) prepare(ctx context.Context, n needs, group []nodeapi.Order) []reconcile.Preparation {
	inputs, err := p.lookUp(ctx, n, group[0].RunID)
	results := make([]reconcile.Preparation, len(group))
	for i, order := range group {
		results[i].RunID = order.RunID
		if err == nil && n.isStep {
			results[i].Spec = p.node.StepSpec(order.Launch, inputs.User)
		} else if err == nil {
			results[i].Spec = p.node.Spec(order.Launch, inputs)
		}
		if err == nil {
			p.equip(&results[i], order.Launch)
		}
	}
	if errors.Is(err, errTryAgain) {
		time.Sleep(fetchRetryDelay)
	} else if err != nil {
		// The refusal may concern that run alone, as when it was cancelled. The others try again.
		results[0].Failure = err.Error()
	}
	return results
}

// equip adds a run's devices to its Spec, or else takes the Spec away.
func (p *preparer) equip(result *reconcile.Preparation, launch *nodeapi.Launch) {
	devices, err := p.hardware.provide(&p.node, result.RunID, launch)
	switch {
	case errors.Is(err, errTryAgain):
		result.Spec = nil
		time.Sleep(fetchRetryDelay)
	case err != nil:
		result.Spec, result.Failure = nil, err.Error()
	default:
		result.Spec.Given.Devices = devices
	}
}

// account finds a job's owner on this node.
func (p *preparer) account(owner api.Owner) (identity.User, error) {
	if self := os.Geteuid(); self != 0 && self != int(owner.UID) {
		return identity.User{}, fmt.Errorf("the agent of %s is not root: it runs the jobs of uid %d only, not those of %s",
			p.node.Name, self, owner.User)
	}
	user, err := identity.LookupUser(owner.User)
	if err != nil {
		return user, fmt.Errorf("look up %s on %s: %w", owner.User, p.node.Name, err)
	}
	if user.UID != owner.UID {
		return user, fmt.Errorf("uid %d is not %s on %s", owner.UID, owner.User, p.node.Name)
	}
	return user, nil
}

func (p *preparer) lookUp(ctx context.Context, n needs, run nodeapi.RunID) (*batch.Inputs, error) {
	user, err := p.account(n.owner)
	inputs := &batch.Inputs{User: user}
	if err != nil || n.isStep {
		return inputs, err
	}
	if inputs.Payload, err = p.payload(ctx, n.payloadKey, run); err != nil {
		return nil, err
	}
	if n.wantsLogin {
		if inputs.Login, err = p.login(ctx, user); err != nil {
			inputs.Notices = []string{"the job runs without its login environment: " + err.Error()}
		}
	}
	return inputs, nil
}

func (p *preparer) payload(ctx context.Context, key payloadKey, run nodeapi.RunID) (*nodeapi.PayloadReply, error) {
	if payload, cached := p.payloads.Get(key); cached {
		return payload, nil
	}
	ctx, cancel := context.WithTimeout(ctx, uplink.RequestTimeout)
	defer cancel()
	payload := new(nodeapi.PayloadReply)
	err := rpc.Request(ctx, p.conn, nodeapi.RequestSubject(p.node.Name, nodeapi.OpPayload), &nodeapi.PayloadRequest{RunID: run}, payload)
	if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Code != api.CodeUnavailable {
		return nil, fmt.Errorf("fetch the script: %w", err)
	} else if err != nil {
		p.log.Debug("cannot fetch a script yet", "job", run.Job, "error", err)
		return nil, errTryAgain
	}
	p.payloads.Add(key, payload)
	return payload, nil
}

func (p *preparer) login(ctx context.Context, user identity.User) ([]string, error) {
	if recent, cached := p.logins.Get(user.Name); cached && time.Now().Before(recent.expires) {
		return recent.env, nil
	}
	ctx, cancel := context.WithTimeout(ctx, batch.LoginTimeout)
	defer cancel()
	env, err := batch.LoginEnv(ctx, user)
	if err == nil {
		p.logins.Add(user.Name, login{env: env, expires: time.Now().Add(loginLifetime)})
	}
	return env, err
}
