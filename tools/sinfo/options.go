package sinfo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/listing"
)

type options struct {
	listing.Options

	// partitions and nodes are nil unless their options are given.
	partitions []string
	nodes      map[string]bool
	states     stateFilter

	dead, responding, future         bool
	exact, byNode, summarize         bool
	listReasons, listingReservations bool
}

func (o *options) table(env *cli.Env) getopt.Table {
	own := getopt.Table{
		{Long: "partition", Short: 'p', Arg: "names", Env: []string{"SINFO_PARTITION"}, Help: "only these partitions, hidden or not",
			Set: func(text string) error { o.partitions = cli.SplitList(text); return nil }},
		{Long: "nodes", Short: 'n', Arg: "hostlist", Help: "only these nodes", Set: getopt.Parsed(&o.nodes, parseNodes)},
		{Long: "states", Short: 't', Arg: "states", Help: "only nodes in any of these states; join with '&' for all, and negate with '~'", Set: getopt.Parsed(&o.states, parseStates)},
		{Long: "dead", Short: 'd', Help: "only nodes that do not respond", Set: getopt.Flag(&o.dead)},
		{Long: "responding", Short: 'r', Help: "only nodes that respond", Set: getopt.Flag(&o.responding)},
		{Long: "future", Short: 'F', Env: []string{"SINFO_FUTURE"}, Help: "include nodes in the state FUTURE", Set: getopt.Flag(&o.future)},
		{Long: "exact", Short: 'e', Help: "merge only nodes whose printed sizes are equal", Set: getopt.Flag(&o.exact)},
		{Long: "Node", Short: 'N', Help: "print a line for each node of each partition", Set: getopt.Flag(&o.byNode)},
		{Long: "summarize", Short: 's', Help: "print a line for each partition, with counts of nodes", Set: getopt.Flag(&o.summarize)},
		{Long: "list-reasons", Short: 'R', Help: "say why nodes are down, drained or failing", Set: getopt.Flag(&o.listReasons)},
		{Long: "reservation", Short: 'T', Help: "list reservations in place of nodes", Set: getopt.Flag(&o.listingReservations)},
	}
	return slices.Concat(own, o.Table(env, "SINFO"), listing.Topics(env, fieldSections, stateNames))
}

func parseOptions(env *cli.Env) (*options, error) {
	o := &options{}
	// Slurm's sinfo passes over operands, and so scripts that have one work there.
	if _, err := o.Parse(env, o.table(env)); err != nil {
		return nil, err
	}
	inherited := env.Getenv("SINFO_ALL") != "" || env.Getenv("SINFO_PARTITION") != ""
	if o.All && len(o.partitions) > 0 && !inherited {
		return nil, errors.New("Conflicting options, -a and -p, specified. Please choose one or the other.")
	}
	return o, nil
}

func parseNodes(list string) (map[string]bool, error) {
	names, err := hostlist.Expand(list)
	if err != nil {
		return nil, fmt.Errorf("invalid entry for --nodes: %w", err)
	}
	nodes := make(map[string]bool, len(names))
	for _, name := range names {
		nodes[name] = true
	}
	return nodes, nil
}

// format returns the format, and whether its names of nodes and partitions are to be as wide as
// the longest.
func (o *options) format() (format listing.Format, fitted bool) {
	format, custom := o.Custom(o.summarize || o.byNode || o.listReasons)
	switch {
	case custom && (format.ByName && strings.EqualFold(format.Text, "all") || !format.ByName && format.Text == "%all"):
		// Slurm puts a space after the fields of capital letters.
		text := listing.EveryLetter("abcdefghilmnoprstuvwz", "|") + "|" + listing.EveryLetter("ABCDEFGHILMNOPRSTUVXYZ", " |") + " "
		return listing.Format{Text: text}, false
	case custom:
		return format, false
	case o.summarize:
		format.Text = "%9P %.5a %.10l %.16F %N"
	case o.byNode && o.Long:
		format.Text = "%9N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
	case o.byNode:
		format.Text = "%9N %.6D %.9P %6t"
	case o.listReasons && o.Long:
		format.Text = "%20E %12U %19H %6t %N"
	case o.listReasons:
		format.Text = "%20E %9u %19H %N"
	case o.Long:
		format.Text = "%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N"
	default:
		format.Text = "%9P %.5a %.10l %.6D %.6t %N"
	}
	return format, true
}

func (o *options) order() string {
	switch {
	case o.Sort != "":
		return o.Sort
	case o.byNode:
		return "N"
	}
	return "#P,-t"
}
