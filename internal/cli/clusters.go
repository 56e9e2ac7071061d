package cli

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/getopt"
)

// ClustersOption returns -M, which stores its list in *list.
func ClustersOption(list *string) getopt.Option {
	return getopt.Option{
		Long: "clusters", Aliases: []string{"cluster"}, Short: 'M', Arg: "names", Env: []string{"SLURM_CLUSTERS"},
		Help: `this cluster's name, or "all"`, Set: getopt.String(list),
	}
}

// CheckClusters refuses a list of -M that names any cluster but this one.
func CheckClusters(list, cluster string) error {
	for _, name := range SplitList(list) {
		if name != "all" && !strings.EqualFold(name, cluster) {
			return fmt.Errorf("No cluster '%s' known by database.\n"+
				"'%s' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.",
				name, list)
		}
	}
	return nil
}
