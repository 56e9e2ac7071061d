package sacctmgr

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *session) change(ctx context.Context, verb api.Verb, args []string) error {
	w, err := parseWords(verb, args)
	if err != nil {
		return err
	}
	if verb == api.Modify && len(w.set) == 0 {
		return cli.Failf(" You didn't give me anything to set")
	}
	if w.entity == entityWCKey {
		w.entity = api.EntityUser
	}
	ping, err := s.conn.Ping(ctx)
	if err != nil {
		return err
	}
	if w.entity == api.EntityCluster && verb != api.Modify && len(w.set) == 0 {
		w.where.Clusters = w.clusters
	} else if !w.concerns(ping.Cluster) {
		return cli.Failf(" This cluster is %s. Each Sluice cluster keeps its own accounts.", ping.Cluster)
	}
	request := api.ChangeAccountsRequest{Changes: []api.AccountChange{{Verb: verb, Entity: w.entity, Where: w.where, Set: w.set}}}
	changed, err := s.commit(ctx, request, ping.Cluster)
	if err == nil && !changed {
		fmt.Fprintln(s.env.Stdout, map[api.Verb]string{api.Add: " Nothing new added.", api.Modify: " Nothing modified", api.Delete: " Nothing deleted"}[verb])
		return cli.Exit(1)
	}
	return err
}

// commit shows a change and asks first, unless told not to. It reports whether the request names any record.
func (s *session) commit(ctx context.Context, request api.ChangeAccountsRequest, cluster string) (changed bool, err error) {
	if s.readOnly {
		return false, cli.Failf("Can't run this command in readonly mode.")
	}
	request.DryRun = !s.immediate
	reply, err := s.conn.ChangeAccounts(ctx, request)
	if err != nil {
		return false, err
	}
	for _, warning := range reply.Warnings {
		s.env.Warnf("%s", warning)
	}
	if !s.quiet || request.DryRun {
		s.list("Adding", &reply.Added, cluster)
		s.list("Modified", &reply.Modified, cluster)
		s.list("Deleting", &reply.Deleted, cluster)
	}
	if changed = reply.Added.Len()+reply.Modified.Len()+reply.Deleted.Len() > 0; !changed || !request.DryRun {
		return changed, nil
	}
	fmt.Fprint(s.env.Stdout, "Would you like to commit changes?\n(N/y): ")
	if err := s.env.Stdout.Flush(); err != nil {
		return true, err
	}
	if !s.input.Scan() || !strings.HasPrefix(strings.ToLower(strings.TrimSpace(s.input.Text())), "y") {
		fmt.Fprintln(s.env.Stdout, "\n Changes Discarded")
		return true, nil
	}
	request.DryRun = false
	_, err = s.conn.ChangeAccounts(ctx, request)
	return true, err
}

func (s *session) list(doing string, names *api.RecordNames, cluster string) {
	var associations []string
	for _, key := range names.Associations {
		line := fmt.Sprintf("C = %-10s A = %-20s", cluster, key.Account)
		if key.User != "" {
			line += fmt.Sprintf(" U = %-9s", key.User)
		}
		if key.Partition != "" {
			line += " P = " + key.Partition
		}
		associations = append(associations, strings.TrimSpace(line))
	}
	for _, group := range []struct {
		kind  string
		lines []string
	}{{"Cluster(s)", names.Clusters}, {"QOS(s)", names.QOS}, {"Account(s)", names.Accounts}, {"User(s)", names.Users}, {"Association(s)", associations}} {
		if len(group.lines) > 0 {
			fmt.Fprintf(s.env.Stdout, " %s %s\n  %s\n", doing, group.kind, strings.Join(group.lines, "\n  "))
		}
	}
}
