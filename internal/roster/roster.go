// Package roster decides changes to accounts, users, associations and QOS: what sacctmgr's words
// mean, whether the records still hang together, and who may ask. It is pure.
package roster

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// maxSteps bounds the records that one request may touch, and so its work.
	maxSteps = 500_000
	// maxSearches bounds the changes that select by a filter, each of which reads every record.
	maxSearches = 100
)

// Outcome is a request's effect, and its answer.
type Outcome struct {
	Change events.AccountsChanged
	Reset  events.UsageReset
	Reply  api.ChangeAccountsReply
	// Book has the records as they would then be.
	Book *policy.Book
}

// table is one kind of record under edit.
type table[K comparable, R any] struct {
	now map[K]R
	// touched are the keys that a change has named, in order, whether or not it made a difference.
	touched []K
	seen    map[K]bool
}

func newTable[K comparable, R any](records []R, key func(*R) K) *table[K, R] {
	t := &table[K, R]{now: make(map[K]R, len(records)), seen: map[K]bool{}}
	for i := range records {
		t.now[key(&records[i])] = records[i]
	}
	return t
}

func (t *table[K, R]) touch(key K) {
	if !t.seen[key] {
		t.seen[key], t.touched = true, append(t.touched, key)
	}
}

func (t *table[K, R]) put(key K, record R) { t.touch(key); t.now[key] = record }
func (t *table[K, R]) remove(key K)        { t.touch(key); delete(t.now, key) }
func (t *table[K, R]) has(key K) bool      { _, found := t.now[key]; return found }

// editor holds copies of the records. Their slices are the book's, so they are replaced and never changed.
type editor struct {
	book    *policy.Book
	catalog *tres.Catalog

	accounts     *table[string, api.Account]
	users        *table[string, api.User]
	associations *table[api.AssociationKey, api.Association]
	qos          *table[string, api.QOS]
	clusters     *table[string, string]

	lastAssociationID, lastQOSID uint32
	steps, searches              int
	// quiet leaves out of the reply the records that are named and come out the same.
	quiet    bool
	reset    events.UsageReset
	warnings []string
}

// Edit works out a request. It does not know of jobs, which may still need a record that it deletes.
func Edit(book *policy.Book, catalog *tres.Catalog, rights policy.Rights, request *api.ChangeAccountsRequest) (*Outcome, *api.Error) {
	records := book.Records()
	if refusal := checkPlainUser(rights, records.Accounts, request); refusal != nil {
		return nil, refusal
	}
	e := &editor{
		book: book, catalog: catalog, lastAssociationID: book.LastAssociationID, lastQOSID: book.LastQOSID,
		accounts:     newTable(records.Accounts, func(a *api.Account) string { return a.Name }),
		users:        newTable(records.Users, func(u *api.User) string { return u.Name }),
		associations: newTable(records.Associations, func(a *api.Association) api.AssociationKey { return a.Key }),
		qos:          newTable(records.QOS, func(q *api.QOS) string { return q.Name }),
		clusters:     newTable(records.Clusters, func(name *string) string { return *name }),
	}
	if request.Clean {
		e.clean(&records)
	}
	for i := range request.Changes {
		change := &request.Changes[i]
		if refusal := e.apply(change); refusal != nil && change.Line > 0 {
			return nil, &api.Error{Code: refusal.Code, Message: fmt.Sprintf("line %d: %s", change.Line, refusal.Message), Detail: refusal.Detail}
		} else if refusal != nil {
			return nil, refusal
		}
	}
	outcome := e.outcome()
	if refusal := e.checkRights(rights, outcome.Book); refusal != nil {
		return nil, refusal
	}
	return outcome, e.check(outcome.Book)
}

func (e *editor) apply(change *api.AccountChange) *api.Error {
	where := Lowered(change.Where)
	if change.Verb == api.Modify || change.Verb == api.Delete || change.Entity == api.EntityCluster && len(where.Clusters) == 0 {
		e.searches++
		if (*Filter)(&where).strays(change.Entity) {
			return bad("Unknown condition: one of those given does not apply to the entity %.20s", change.Entity)
		}
	}
	if e.steps += steps(change); e.steps > maxSteps || e.searches > maxSearches || len(change.Set) > maxSettings {
		return api.Errorf(api.CodeTooLarge, "A request may modify or delete %d times, with %d settings each, and name some %d records", maxSearches, maxSettings, maxSteps)
	}
	e.quiet = e.quiet || change.Verb == api.Ensure
	set, refusal := e.parse(change.Entity, change.Set)
	if refusal != nil {
		return refusal
	}
	switch verb := change.Verb; {
	case change.Entity == api.EntityCoordinator && (verb == api.Add || verb == api.Delete || verb == api.Ensure):
		return e.appoint(where, verb != api.Delete)
	case change.Entity == api.EntityCluster && len(where.Clusters) > 0 && verb != api.Modify:
		return e.listClusters(where.Clusters, verb != api.Delete)
	case verb == api.Add, verb == api.Ensure:
		return e.add(change.Entity, where, set, verb == api.Ensure)
	case verb == api.Modify:
		return e.modify(change.Entity, where, set)
	case verb == api.Delete:
		return e.delete(change.Entity, where)
	}
	return cannot(change.Verb, change.Entity)
}

// steps counts each record that a change names, and again for every four settings. It stops just past maxSteps, short of overflow.
func steps(change *api.AccountChange) int {
	where, product := &change.Where, 1
	for _, count := range []int{len(where.Users), len(where.Accounts), len(where.Partitions), (len(change.Set) + len(where.QOS)) / 4} {
		product = min(product*max(count, 1), maxSteps)
	}
	return product + 1
}

func cannot(verb api.Verb, entity api.Entity) *api.Error {
	return api.Errorf(api.CodeBadRequest, "There is no way to %.20s a %.20s", verb, entity)
}

func bad(format string, args ...any) *api.Error {
	return api.Errorf(api.CodeInvalidOption, format, args...)
}

// outcome compares the records with the book's.
func (e *editor) outcome() *Outcome {
	o := &Outcome{Reset: e.reset, Reply: api.ChangeAccountsReply{Warnings: e.warnings}}
	put, remove, reply := &o.Change.Put, &o.Change.Remove, &o.Reply
	put.Accounts, remove.Accounts = e.accounts.compare(e.book.Account, e.quiet, &reply.Added.Accounts, &reply.Modified.Accounts, &reply.Deleted.Accounts)
	put.Users, remove.Users = e.users.compare(e.book.User, e.quiet, &reply.Added.Users, &reply.Modified.Users, &reply.Deleted.Users)
	put.QOS, remove.QOS = e.qos.compare(e.book.QOS, e.quiet, &reply.Added.QOS, &reply.Modified.QOS, &reply.Deleted.QOS)
	put.Clusters, remove.Clusters = e.clusters.compare(e.book.Cluster, true, &reply.Added.Clusters, &reply.Modified.Clusters, &reply.Deleted.Clusters)
	put.Associations, remove.Associations = e.associations.compare(e.book.Association, e.quiet,
		&reply.Added.Associations, &reply.Modified.Associations, &reply.Deleted.Associations)
	o.Book = e.book.With(put, remove)
	return o
}

func (t *table[K, R]) compare(before func(K) *R, quiet bool, added, modified, deleted *[]K) (put, remove []R) {
	for _, key := range t.touched {
		old := before(key)
		switch record, kept := t.now[key]; {
		case !kept && old != nil:
			remove, *deleted = append(remove, *old), append(*deleted, key)
		case !kept:
		case old == nil:
			put, *added = append(put, record), append(*added, key)
		case !sameRecord(old, &record):
			put, *modified = append(put, record), append(*modified, key)
		case !quiet:
			*modified = append(*modified, key)
		}
	}
	return put, remove
}

// sameRecord goes by the encoding, to which an empty list and none are alike.
func sameRecord(a, b any) bool {
	first, _ := json.Marshal(a) // Records always encode.
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
