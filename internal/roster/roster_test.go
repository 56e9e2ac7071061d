package roster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Ann coordinates rich and poor. Bob is a plain user.
const siteDump = `QOS - high
Account - rich:QOS=normal,high
Account - poor:MaxJobs=2
Account - secret
Parent - rich
User - ann:Coordinator=rich,poor
Account - team
Account - plain
Parent - team
User - bob:QOS=high:WCKeys=main,side:GrpTRES=cpu=4,mem=100:MaxJobs=1
Parent - secret
User - eve
`

func edit(book *policy.Book, user string, changes ...api.AccountChange) (*Outcome, *api.Error) {
	config := &api.Config{}
	return Edit(book, tres.NewCatalog(placement.NewSite(config)), book.Rights(user, config), &api.ChangeAccountsRequest{Changes: changes})
}

func site(t *testing.T) *policy.Book {
	t.Helper()
	changes, err := ReadDump(strings.NewReader(siteDump))
	if err != nil {
		t.Fatal(err)
	}
	return allowed(t, policy.NewBook(), api.RootUser, changes...)
}

func allowed(t *testing.T, book *policy.Book, user string, changes ...api.AccountChange) *policy.Book {
	t.Helper()
	outcome, refusal := edit(book, user, changes...)
	if refusal != nil {
		t.Fatal(refusal)
	}
	return outcome.Book
}

// refused returns the refusal's text.
func refused(t *testing.T, code api.Code, user string, changes ...api.AccountChange) string {
	t.Helper()
	_, refusal := edit(site(t), user, changes...)
	if refusal == nil || refusal.Code != code {
		t.Fatalf("got %v, want %s", refusal, code)
	}
	return refusal.Message + " " + refusal.Detail
}

func modify(entity api.Entity, where api.RecordFilter, key, value string) api.AccountChange {
	return api.AccountChange{Verb: api.Modify, Entity: entity, Where: where, Set: []api.Setting{{Key: key, Value: value}}}
}

var bob = api.RecordFilter{Users: []string{"bob"}}

func TestAUserChoosesAnyOfTheirWCKeysAsTheDefault(t *testing.T) {
	book := site(t)
	for _, key := range []string{"side", "main"} {
		if book = allowed(t, book, "bob", modify(api.EntityUser, bob, "DefaultWCKey", key)); book.User("bob").DefaultWCKey != key {
			t.Errorf("got %+v, want %s", book.User("bob"), key)
		}
	}
	refused(t, api.CodeAccessDenied, "bob", modify(api.EntityUser, bob, "DefaultWCKey", "other"))
}

func TestACoordinatorCannotMoveAGrantToAnAccountThatLacksIt(t *testing.T) {
	move := func(account string) api.AccountChange {
		return modify(api.EntityAccount, api.RecordFilter{Accounts: []string{account}}, "Parent", "poor")
	}
	allowed(t, site(t), "ann", move("plain"))
	allowed(t, site(t), api.RootUser, move("team"))
	refused(t, api.CodeAccessDenied, "ann", move("team"))
}

func TestARefusalNamesNoRecordThatMayBePrivate(t *testing.T) {
	eve := api.RecordFilter{IDs: []uint32{site(t).AssociationFor("eve", "secret", "").ID}}
	for _, change := range []api.AccountChange{
		modify(api.EntityUser, eve, "MaxJobs", "1"),
		modify(api.EntityAccount, api.RecordFilter{Parents: []string{api.RootAccount}}, "Description", "x"),
	} {
		if text := refused(t, api.CodeAccessDenied, "ann", change); strings.Contains(text, "secret") {
			t.Error(text)
		}
	}
}

func TestAConditionIsNeverPassedOver(t *testing.T) {
	for _, change := range []api.AccountChange{
		modify(api.EntityUser, api.RecordFilter{Organizations: []string{"rich"}}, "MaxJobs", "0"),
		modify(api.EntityAccount, api.RecordFilter{DefaultAccounts: []string{"rich"}}, "MaxJobs", "0"),
		modify(api.EntityQOS, bob, "MaxJobs", "0"),
		modify(api.EntityCluster, api.RecordFilter{Accounts: []string{"rich"}}, "MaxJobs", "0"),
		{Verb: api.Delete, Entity: api.EntityUser, Where: api.RecordFilter{Accounts: []string{"team"}, Descriptions: []string{"gone"}}},
		{Verb: api.Delete, Entity: api.EntityCoordinator, Where: api.RecordFilter{Users: []string{"ann"}, Organizations: []string{"poor"}}},
	} {
		t.Run(fmt.Sprint(change.Verb, change.Entity), func(t *testing.T) { refused(t, api.CodeInvalidOption, api.RootUser, change) })
	}
}

func TestTakingNoQOSFromAListDoesNotClearIt(t *testing.T) {
	refused(t, api.CodeInvalidOption, api.RootUser, modify(api.EntityUser, bob, "QOS-", ""))
}

func TestMinusOneClearsAWholeListOfTRES(t *testing.T) {
	book := allowed(t, site(t), api.RootUser, modify(api.EntityUser, bob, "GrpTRES", "-1"))
	if got := book.AssociationFor("bob", "team", "").Limits; !slices.Equal(got, []api.Limit{{Name: api.MaxJobs, Value: 1}}) {
		t.Errorf("got %+v", got)
	}
}

func TestTheWorkOfARequestIsBounded(t *testing.T) {
	t.Run("counts whose product overflows", func(t *testing.T) {
		many := slices.Repeat([]string{"x"}, 1<<16)
		where := api.RecordFilter{Users: many, Accounts: many, Partitions: many, QOS: many}
		refused(t, api.CodeTooLarge, "ann", api.AccountChange{Verb: api.Add, Entity: api.EntityUser, Where: where})
	})
	t.Run("searches for the cluster", func(t *testing.T) {
		refused(t, api.CodeTooLarge, "ann", slices.Repeat([]api.AccountChange{{Verb: api.Ensure, Entity: api.EntityCluster}}, maxSearches+1)...)
	})
	// A refusal for a bad value would show that the work had begun.
	t.Run("a plain user's, about others", func(t *testing.T) {
		refused(t, api.CodeAccessDenied, "bob", modify(api.EntityUser, api.RecordFilter{}, "MaxJobs", "many"))
	})
	t.Run("a plain user's, at length", func(t *testing.T) {
		refused(t, api.CodeAccessDenied, "bob", slices.Repeat([]api.AccountChange{modify(api.EntityUser, bob, "MaxJobs", "many")}, maxSearches)...)
	})
}
