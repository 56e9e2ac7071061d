package roster

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// check refuses records that do not hang together.
func (e *editor) check(book *policy.Book) *api.Error {
	records := book.Records()
	if encoded, _ := records.MarshalMsg(nil); len(encoded) > api.MaxRecordsBytes { // Records always encode.
		return api.Errorf(api.CodeTooLarge, "Accounts, users, associations and QOS may take %d bytes in all", api.MaxRecordsBytes)
	}
	root := book.Association(api.AssociationKey{Account: api.RootAccount})
	if root == nil || root.Parent != "" || book.Association(api.AssociationKey{Account: api.RootAccount, User: api.RootUser}) == nil || book.QOS(api.NormalQOS) == nil {
		return bad("The root account, root's association with it and the QOS normal must stay as they are")
	}
	hasDefault := map[string]bool{}
	for i := range records.Associations {
		a := &records.Associations[i]
		if lineage := book.Lineage(a); lineage[len(lineage)-1].Key != root.Key {
			return api.Errorf(api.CodeInvalidAccount, "Account %s would be beneath itself, or more than %d levels down", a.Key.Account, policy.MaxDepth)
		}
		if a.DefaultQOS != "" && !slices.Contains(book.Inherited(a).QOS, a.DefaultQOS) {
			return api.Errorf(api.CodeInvalidQOS, "The association %s would not have access to its default QOS %s", Name(a.Key), a.DefaultQOS)
		}
		if user := book.User(a.Key.User); user != nil && user.DefaultAccount == a.Key.Account {
			hasDefault[user.Name] = true
		}
	}
	for _, user := range records.Users {
		if !hasDefault[user.Name] {
			return api.Errorf(api.CodeInvalidAccount, "User %s would have no association with their default account %s", user.Name, user.DefaultAccount).
				WithDetail("add one, or first set DefaultAccount to another of theirs")
		}
	}
	return checkNamed(book, &records)
}

// checkNamed looks for the users and QOS that other records name.
func checkNamed(book *policy.Book, records *api.Records) *api.Error {
	for _, account := range records.Accounts {
		if i := slices.IndexFunc(account.Coordinators, func(name string) bool { return book.User(name) == nil }); i >= 0 {
			return api.Errorf(api.CodeInvalidUser, "There is no user %.40s to coordinate %s", account.Coordinators[i], account.Name)
		}
	}
	for _, qos := range records.QOS {
		if i := slices.IndexFunc(qos.Preempt, func(name string) bool { return book.QOS(name) == nil }); i >= 0 {
			return api.Errorf(api.CodeInvalidQOS, "There is no QOS %.40s for %s to preempt", qos.Preempt[i], qos.Name)
		}
	}
	if book.PreemptLoop != "" {
		return api.Errorf(api.CodeInvalidQOS, "QOS Preemption loop detected").WithDetail("%s would preempt itself", book.PreemptLoop)
	}
	return nil
}

// Name writes an association's key for people: "physics", "physics/ann" or "physics/ann/gpu".
func Name(key api.AssociationKey) string {
	return strings.TrimRight(key.Account+"/"+key.User+"/"+key.Partition, "/")
}
