package describe

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Gres lists a node's generic resources, as "gpu:a100:4,fpga:3".
func Gres(node *api.Node) string {
	return listGres(node, func(g api.Gres) string { return strconv.FormatInt(g.Count, 10) })
}

// GresUsed lists those in use, which is none: jobs cannot ask for them yet.
func GresUsed(node *api.Node) string {
	return listGres(node, func(g api.Gres) string {
		if len(g.Files) > 0 {
			return "0(IDX:N/A)"
		}
		return "0"
	})
}

func listGres(node *api.Node, amount func(api.Gres) string) string {
	items := make([]string, len(node.Config.Gres))
	for i, g := range node.Config.Gres {
		items[i] = strings.TrimSuffix(g.Name+":"+g.Type, ":") + ":" + amount(g)
	}
	return cmp.Or(strings.Join(items, ","), Null)
}
