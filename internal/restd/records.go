package restd

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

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
