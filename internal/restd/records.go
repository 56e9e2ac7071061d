package restd

import (
	"cmp"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type ledger = slurmdata.Ledger

func (c *call) ledger() (*ledger, error) {
	reply, err := c.Accounts(c.ctx)
	if err != nil {
		return nil, err
	}
	c.records = roster.Lowered(c.records)
	return slurmdata.NewLedger(reply), nil
}

// reading makes a route's function from one that needs the records.
func reading(run func(*call, *ledger) (values, error)) func(*call) (values, error) {
	return func(c *call) (values, error) {
		l, err := c.ledger()
		if err != nil {
			return nil, err
		}
		return run(c, l)
	}
}

func (c *call) filter() *roster.Filter { return (*roster.Filter)(&c.records) }

// namedAnyCase is named, for records whose names are kept in lower case.
func (c *call) namedAnyCase(name string) bool { return c.name == "" || strings.EqualFold(c.name, name) }

// answerWith lists records. If the path names one and there is none, the old versions answer with oldStatus.
func answerWith[R any](c *call, part *slurmdata.Records[R], found []R, oldStatus int) (values, error) {
	if len(found) == 0 && c.name != "" {
		return nil, c.nothingFound(oldStatus)
	}
	return values{part.Is(found)}, nil
}

func (c *call) tres(l *ledger) (values, error) {
	return values{slurmdata.TRES.Is(l.Resources(func(string) bool { return true }))}, nil
}

func (c *call) accounts(l *ledger) (values, error) {
	found := l.AccountsOf(func(a *api.Account) bool { return c.namedAnyCase(a.Name) && c.filter().Account(a) })
	return answerWith(c, slurmdata.Accounts, found, http.StatusInternalServerError)
}

func (c *call) users(l *ledger) (values, error) {
	found := l.UsersOf(func(u *api.User) bool { return c.named(u.Name) && c.filter().User(u) })
	if c.version == slurmdata.V36 {
		return answerWith(c, slurmdata.Users, found, http.StatusBadRequest)
	}
	return answerWith(c, slurmdata.Users, found, http.StatusInternalServerError)
}

func (c *call) qos(l *ledger) (values, error) {
	return values{slurmdata.QOSList.Is(l.QOSOf(func(q *api.QOS) bool { return c.namedAnyCase(q.Name) && c.filter().QOSRecord(q) }))}, nil
}

func (c *call) matchingAssociations(l *ledger) []slurmdata.Association {
	if c.subAccounts {
		c.filter().AddSubAccounts(l.Book)
	}
	return l.AssociationsOf(func(a *api.Association) bool {
		return among(c.records.Clusters, l.Cluster) && c.filter().Association(l.Book, a) && (!c.onlyDefaults || l.IsDefault(a.Key))
	})
}

func (c *call) associations(l *ledger) (values, error) {
	return values{slurmdata.Associations.Is(c.matchingAssociations(l))}, nil
}

func (c *call) matchingWCKeys(l *ledger) []slurmdata.WCKey {
	return l.WCKeysOf(func(k slurmdata.WCKey) bool {
		f := &c.records
		return (c.namedAnyCase(k.Name) || c.name == strconv.FormatInt(k.ID(), 10)) && (k.Default || !c.onlyDefaults) &&
			among(f.Clusters, l.Cluster) && among(f.Users, k.User) && among(f.WCKeys, k.Name) && (len(f.IDs) == 0 || slices.Contains(f.IDs, uint32(k.ID())))
	})
}

func (c *call) wckeys(l *ledger) (values, error) {
	return answerWith(c, slurmdata.WCKeys, c.matchingWCKeys(l), http.StatusInternalServerError)
}

func (c *call) clusters(l *ledger) (values, error) {
	found, err := l.AskClusters(c.ctx, c.Client, c.namedAnyCase)
	if err != nil {
		return nil, err
	}
	return answerWith(c, slurmdata.Clusters, found, http.StatusInternalServerError)
}

func (c *call) config() (all values, err error) {
	l, err := c.ledger()
	if err != nil {
		return nil, err
	}
	all = values{slurmdata.ConfigTRES.Is(l.Resources(func(string) bool { return true }))}
	for _, list := range []func(*ledger) (values, error){c.clusters, c.accounts, c.users, c.qos, c.wckeys, c.associations} {
		more, err := list(l)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func (c *call) pingDatabase() (values, error) {
	// The period is empty of jobs, but only a working database says so.
	if _, err := c.Search(c.ctx, api.SearchRequest{Until: 1}); err != nil {
		return nil, err
	}
	pings, err := c.timedPing()
	return values{slurmdata.DatabasePings.Is(pings)}, err
}

// attempts yields the history that the query selects.
func (c *call) attempts(l *ledger) iter.Seq2[slurmdata.Attempt, error] {
	c.history.Steps = !slices.Contains(c.flags, skipSteps)
	return func(yield func(slurmdata.Attempt, error) bool) {
		for attempt, err := range slurmdata.AttemptsIn(c.History(c.ctx, c.history), l) {
			if err == nil && c.script {
				var stored api.StoredReply
				err = c.Call(c.ctx, api.OpStored, &api.StoredRequest{JobID: attempt.Job.JobID, Kind: api.StoredScript}, &stored)
				if attempt.Script = stored.Script; api.HasCode(err, api.CodeAccessDenied) {
					err = nil
				}
			}
			if !yield(attempt, err) {
				return
			}
		}
	}
}

// listHistory has sacct's default period.
func (c *call) listHistory() (values, error) {
	l, err := c.ledger()
	if err != nil || !among(c.records.Clusters, l.Cluster, "all") {
		return nil, err
	}
	switch now, request := time.Now(), &c.history; {
	case request.Since != 0 || len(request.Filter.IDs) > 0:
	case len(request.Filter.States) > 0:
		request.Since = cmp.Or(request.Until, now.Unix())
	default:
		request.Since = time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location()).Unix()
	}
	return values{slurmdata.History.Is(c.attempts(l))}, nil
}

func (c *call) showHistory() (_ values, err error) {
	if c.history.Filter, err = c.namedJob(); err != nil {
		return nil, err
	}
	l, err := c.ledger()
	if err != nil {
		return nil, err
	}
	found := c.attempts(l)
	if c.version.Old() {
		found = orElse(found, func() error { return c.nothingFound(http.StatusOK) })
	}
	return values{slurmdata.History.Is(found)}, nil
}
