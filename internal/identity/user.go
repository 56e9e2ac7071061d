package identity

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// userCacheAge is how long a change to an account may go unnoticed.
	userCacheAge  = 30 * time.Second
	userCacheSize = 10_000
	// noGroup is the kernel's overflow gid, which owns nothing.
	noGroup      = 65534
	defaultShell = "/bin/sh"
)

// User is an account on this machine. Its Groups are shared with other callers: do not change them.
type User struct {
	Name     string
	UID, GID uint32
	// Group is the name of the primary group, which is also the first of Groups.
	Group  string
	Home   string
	Shell  string
	Groups []Group
}

// Group is a group that a user is in. One with no name is named by its number.
type Group struct {
	Name string
	GID  uint32
}

// LookupUser finds an account by name, or else by number. A uid with no passwd entry, as in many
// containers, is named by its number. An unknown name gives an *api.Error.
func LookupUser(name string) (User, error) {
	return users.get(name, func() (User, error) {
		account, err := user.Lookup(name)
		if err == nil && !strings.Contains(name, "\x00") {
			return describe(account)
		}
		if uid, err := parseID(name); err == nil {
			return LookupUID(uid)
		}
		if err == nil || errors.As(err, new(user.UnknownUserError)) {
			return User{}, api.Errorf(api.CodeInvalidUser, "Invalid user id").WithDetail("no user is named %.64q", name)
		}
		return User{}, err
	})
}

// LookupUID is LookupUser for a number alone.
func LookupUID(uid uint32) (User, error) {
	return users.get(uid, func() (User, error) {
		account, err := user.LookupId(formatID(uid))
		if errors.As(err, new(user.UnknownUserIdError)) {
			return nameless(uid), nil
		}
		if err != nil {
			return User{}, err
		}
		return describe(account)
	})
}

func describe(account *user.User) (User, error) {
	uid, uidErr := parseID(account.Uid)
	gid, gidErr := parseID(account.Gid)
	memberships, err := account.GroupIds()
	if err := errors.Join(uidErr, gidErr, err); err != nil {
		return User{}, fmt.Errorf("look up %s: %w", account.Username, err)
	}
	groups := []Group{groupOf(gid)}
	for _, text := range memberships {
		if other, err := parseID(text); err == nil && other != gid {
			groups = append(groups, groupOf(other))
		}
	}
	return User{
		Name: account.Username, UID: uid, GID: gid, Group: groups[0].Name, Groups: groups,
		Home: account.HomeDir, Shell: loginShell(account.Username),
	}, nil
}

// nameless describes a uid with no passwd entry. Its group is known only if it is this process's.
func nameless(uid uint32) User {
	gid, home := uint32(noGroup), "/"
	if int(uid) == os.Getuid() {
		gid, home = uint32(os.Getgid()), cmp.Or(os.Getenv("HOME"), home)
	}
	group := groupOf(gid)
	return User{Name: formatID(uid), UID: uid, GID: gid, Group: group.Name, Groups: []Group{group}, Home: home, Shell: defaultShell}
}

func groupOf(gid uint32) Group {
	if group, err := user.LookupGroupId(formatID(gid)); err == nil {
		return Group{Name: group.Name, GID: gid}
	}
	return Group{Name: formatID(gid), GID: gid}
}

// loginShell reads the one passwd field that os/user leaves out. getent covers accounts in LDAP.
func loginShell(name string) string {
	local, _ := os.ReadFile("/etc/passwd")
	if shell, ok := shellIn(string(local), name); ok {
		return shell
	}
	remote, _ := exec.Command("getent", "passwd", "--", name).Output()
	shell, _ := shellIn(string(remote), name)
	return shell
}

func shellIn(passwd, name string) (shell string, found bool) {
	for line := range strings.Lines(passwd) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[0] == name {
			return cmp.Or(fields[6], defaultShell), true
		}
	}
	return defaultShell, false
}

func formatID(id uint32) string { return strconv.FormatUint(uint64(id), 10) }

func parseID(text string) (uint32, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	if id == math.MaxUint32 {
		// To setuid this means "no change", which would leave a job running as root.
		return 0, fmt.Errorf("%s is not an id", text)
	}
	return uint32(id), err
}

// userCache spares the name service. It is keyed by name or by uid.
type userCache struct {
	mu      sync.Mutex
	entries map[any]cachedUser
}

type cachedUser struct {
	User
	expires time.Time
}

var users userCache

func (c *userCache) get(key any, lookup func() (User, error)) (User, error) {
	c.mu.Lock()
	entry := c.entries[key]
	c.mu.Unlock()
	if time.Now().Before(entry.expires) {
		return entry.User, nil
	}
	found, err := lookup()
	if err != nil {
		return User{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= userCacheSize {
		c.entries = map[any]cachedUser{}
	}
	c.entries[key] = cachedUser{User: found, expires: time.Now().Add(userCacheAge)}
	return found, nil
}
