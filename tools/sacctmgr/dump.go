package sacctmgr

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// dumpWords reads "[file=]WORD", "cluster=NAME" and "clean".
func dumpWords(args []string) (bare, file string, clean bool, err error) {
	for _, arg := range args {
		switch key, value, hasValue := strings.Cut(arg, "="); {
		case strings.EqualFold(arg, "clean"):
			clean = true
		case !hasValue:
			bare = arg
		case abbreviates(key, "file"):
			file = value
		case !abbreviates(key, "cluster"):
			err = cli.Failf(" Unknown option: %s", arg)
		}
	}
	return bare, file, clean, err
}

func abbreviates(typed, word string) bool {
	return typed != "" && strings.HasPrefix(word, strings.ToLower(typed))
}

func (s *session) dump(ctx context.Context, args []string) error {
	cluster, file, _, err := dumpWords(args)
	if err != nil {
		return err
	}
	reply, err := s.conn.Accounts(ctx)
	if err == nil {
		err = cli.CheckClusters(cluster, reply.Cluster)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(cmp.Or(file, reply.Cluster+".cfg"), writeDump(reply.Cluster, &reply.Records), 0o666)
}

// dumpLine is one record: Kind - 'name':Key=value:...
type dumpLine struct{ strings.Builder }

func quoted(text string) string {
	if strings.Contains(text, "'") {
		return `"` + text + `"`
	}
	return "'" + text + "'"
}

func (l *dumpLine) begin(kind, name string) { l.WriteString("\n" + kind + " - " + quoted(name)) }

func (l *dumpLine) number(key, value string) {
	if value != "" {
		l.WriteString(":" + key + "=" + value)
	}
}

func (l *dumpLine) text(key, value string) {
	if value != "" {
		l.number(key, quoted(value))
	}
}

func (l *dumpLine) limits(limits []api.Limit, ofQOS bool) {
	written := map[api.LimitName]bool{}
	for _, key := range roster.LimitKeys(ofQOS) {
		names, value := strings.Fields(key.Names), key.Format(limits, true)
		switch name := names[min(len(names)-1, 1)]; {
		case written[key.Limit]:
		case strings.Contains(value, ":"):
			l.text(name, value)
		default:
			l.number(name, value)
		}
		written[key.Limit] = true
	}
}

func (l *dumpLine) association(a *api.Association) {
	l.text("Comment", a.Comment)
	l.text("DefaultQOS", a.DefaultQOS)
	l.number("Fairshare", shares(a))
	l.limits(a.Limits, false)
	l.number("Priority", optional(a.Priority, decimal))
	if slices.Equal(a.QOS, []string{""}) {
		l.text("QOS", roster.NoQOS)
	}
	l.text("QOS", strings.Join(a.QOS, ","))
}

func writeDump(cluster string, records *api.Records) []byte {
	l, book := new(dumpLine), policy.BookOf(records)
	l.WriteString("# Written by sacctmgr dump, for sacctmgr load. A Parent line says where the lines after it belong.")
	for _, q := range records.QOS {
		l.begin("QOS", q.Name)
		l.text("Description", q.Description)
		l.text("Flags", strings.Join(q.Flags, ","))
		l.number("GraceTime", strconv.Itoa(q.GraceTime))
		l.limits(q.Limits, true)
		l.text("Preempt", strings.Join(q.Preempt, ","))
		l.text("PreemptMode", q.PreemptMode)
		l.text("PreemptExemptTime", optional(q.PreemptExemptTime, timespec.Long))
		l.number("Priority", decimal(q.Priority))
		if q.UsageFactor != nil {
			l.number("UsageFactor", fmt.Sprint(*q.UsageFactor))
		}
	}
	coordinated := map[string][]string{}
	for _, account := range records.Accounts {
		for _, user := range account.Coordinators {
			coordinated[user] = append(coordinated[user], account.Name)
		}
	}
	for parent, depth := range book.Walk(api.RootAccount) {
		if depth == 0 {
			l.begin("Cluster", cluster)
			l.association(parent)
		}
		if children := book.Children(parent.Key.Account); parent.Key.User == "" && len(children) > 0 {
			l.begin("Parent", parent.Key.Account)
			for _, a := range children {
				l.child(book, a, coordinated[a.Key.User])
			}
		}
	}
	return []byte(l.String() + "\n")
}

func (l *dumpLine) child(book *policy.Book, a *api.Association, coordinated []string) {
	if user := book.User(a.Key.User); user != nil {
		l.begin("User", user.Name)
		l.text("Partition", a.Key.Partition)
		l.text("DefaultAccount", user.DefaultAccount)
		l.text("WCKeys", strings.Join(user.WCKeys, ","))
		l.text("DefaultWCKey", user.DefaultWCKey)
		l.text("AdminLevel", string(user.AdminLevel))
		l.text("Coordinator", strings.Join(coordinated, ","))
	} else {
		account := book.Account(a.Key.Account)
		l.begin("Account", account.Name)
		l.text("Description", account.Description)
		l.text("Organization", account.Organization)
	}
	l.association(a)
}
