package scontrol

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// cluster returns the configuration and, if wanted, the nodes, or nil after saying why it cannot.
func (s *session) cluster(ctx context.Context, label string, request api.ClusterRequest) (reply *api.ClusterReply) {
	s.ask(ctx, label, func(conn *client.Client) (err error) {
		reply, err = conn.Cluster(ctx, request)
		return err
	})
	return reply
}

func (s *session) showConfig(ctx context.Context, _ []string) error {
	cluster := s.cluster(ctx, "slurm_load_ctl_conf error", api.ClusterRequest{})
	if cluster == nil {
		return nil
	}
	fmt.Fprintln(s.env.Stdout, "Configuration data as of", timespec.Stamp(cluster.Time))
	for _, setting := range cluster.Config.Settings {
		fmt.Fprintf(s.env.Stdout, "%-23s = %s\n", setting.Key, orNull(setting.Value))
	}
	fmt.Fprintln(s.env.Stdout)
	return s.ping(ctx, nil)
}

func (s *session) showLicenses(ctx context.Context, args []string) error {
	cluster := s.cluster(ctx, "slurm_load_licenses error", api.ClusterRequest{Reservations: true})
	if cluster == nil {
		return nil
	}
	if len(cluster.Config.Licenses) == 0 {
		s.note("No licenses configured in Slurm.")
	}
	for _, license := range describe.LicenseUses(cluster) {
		if len(args) == 0 || args[0] == license.Name {
			fmt.Fprintf(s.env.Stdout, "LicenseName=%s%sTotal=%d Used=%d Free=%d Reserved=%d Remote=no\n",
				license.Name, choose(s.oneLine, " ", "\n    "), license.Total, license.Used, license.Free(), license.Reserved)
		}
	}
	return nil
}

func (s *session) showTopology(ctx context.Context, args []string) error {
	cluster := s.cluster(ctx, "slurm_load_topo error", api.ClusterRequest{})
	if cluster == nil {
		return nil
	}
	topology, shown := cmp.Or(cluster.Config.Topology, &api.Topology{}), 0
	for _, sw := range topology.Switches {
		nodes, _ := hostlist.Expand(sw.Nodes) // The cluster has made it.
		switch {
		case len(args) > 0 && args[0] != sw.Name && !slices.Contains(nodes, args[0]), topology.Blocks && sw.Level > 0:
			continue
		case topology.Blocks:
			fmt.Fprintf(s.env.Stdout, "BlockName=%s BlockIndex=%d Nodes=%s BlockSize=%d\n", sw.Name, shown, sw.Nodes, len(nodes))
		default:
			fmt.Fprintf(s.env.Stdout, "SwitchName=%s Level=%d LinkSpeed=1 Nodes=%s%s\n", sw.Name, sw.Level, sw.Nodes, optional("Switches", sw.Switches))
		}
		shown++
	}
	if shown == 0 && len(args) > 0 {
		s.notFound("Switch or node", args[0])
	}
	return nil
}

func (s *session) showAliases(ctx context.Context, args []string) error {
	isHost := isThisHost
	if len(args) > 0 {
		isHost = func(host string) bool { return host == args[0] }
	}
	if names := s.nodesOn(ctx, isHost); len(names) > 0 {
		fmt.Fprintln(s.env.Stdout, strings.Join(names, " "))
	}
	return nil
}

func (s *session) showDaemons(ctx context.Context, _ []string) error {
	var roles []string
	answered := s.ask(ctx, "slurm_load_ctl_conf error", func(conn *client.Client) error {
		reply, err := conn.Ping(ctx)
		if err == nil && isThisHost(reply.Host) {
			roles = append(roles, "slurmctld")
		}
		return err
	})
	if !answered {
		return nil
	}
	if len(s.nodesOn(ctx, isThisHost)) > 0 {
		roles = append(roles, "slurmd")
	}
	fmt.Fprintln(s.env.Stdout, strings.Join(roles, " "))
	return nil
}

func (s *session) nodesOn(ctx context.Context, isHost func(string) bool) (names []string) {
	cluster := s.cluster(ctx, labelNodes, api.ClusterRequest{Nodes: true})
	if cluster == nil {
		return nil
	}
	for i := range cluster.Nodes {
		if config := &cluster.Nodes[i].Config; isHost(describe.Hostname(config)) {
			names = append(names, config.Name)
		}
	}
	return names
}

func isThisHost(host string) bool {
	name, _ := os.Hostname() // Without a name, only localhost matches.
	short, _, _ := strings.Cut(name, ".")
	return host == name || host == short || host == "localhost"
}
