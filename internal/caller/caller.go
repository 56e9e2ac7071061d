// Package caller turns the name on a request's subject into an account on this machine.
package caller

import (
	"strconv"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Account is a caller as the machine knows them.
type Account struct {
	jobspec.Who
	groups []identity.Group
}

// Lookup finds a caller. Whether they are an administrator is for the cluster's state to say.
func Lookup(name string) (Account, error) {
	user, err := identity.LookupUser(name)
	if err != nil {
		return Account{}, err
	}
	account := Account{groups: user.Groups}
	account.Owner = api.Owner{User: user.Name, UID: user.UID, Group: user.Group, GID: user.GID}
	account.Home = user.Home
	for _, group := range user.Groups {
		account.Groups = append(account.Groups, group.Name)
	}
	return account, nil
}

// InGroup returns the caller acting in one of their groups, given by name or number. Root may take any.
func (a Account) InGroup(wanted string) (jobspec.Who, *api.Error) {
	who := a.Who
	if wanted == "" {
		return who, nil
	}
	gid, notNumber := strconv.ParseUint(wanted, 10, 32)
	for _, group := range a.groups {
		if group.Name == wanted || notNumber == nil && uint64(group.GID) == gid {
			who.Group, who.GID = group.Name, group.GID
			return who, nil
		}
	}
	if who.UID == 0 && notNumber == nil {
		who.Group, who.GID = wanted, uint32(gid)
		return who, nil
	}
	return who, api.Errorf(api.CodeInvalidUser, "Invalid group id").WithDetail("%s is not in group %s", who.User, wanted)
}
