package scontrol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
)

func (s *session) showHostnames(_ context.Context, args []string) error {
	list := cmp.Or(s.env.Getenv("SLURM_JOB_NODELIST"), s.env.Getenv("SLURM_NODELIST"))
	if len(args) > 0 {
		list = args[0]
	} else if list == "" {
		return errors.New("host list is empty")
	}
	hosts, err := hostlist.Expand(list)
	for _, host := range hosts {
		fmt.Fprintln(s.env.Stdout, host)
	}
	return err
}

// showHostlist keeps duplicates even when it sorts, as Slurm does.
func showHostlist(sorted bool) action {
	return func(s *session, _ context.Context, args []string) error {
		expand := hostlist.Expand
		if strings.HasPrefix(args[0], "/") {
			expand = hostlist.ReadFile
		}
		hosts, err := expand(args[0])
		if err != nil {
			return err
		}
		if sorted {
			slices.SortFunc(hosts, hostlist.Compare)
		}
		fmt.Fprintln(s.env.Stdout, hostlist.Fold(hosts))
		return nil
	}
}
