package srun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/pmi"
	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const mpiPMI2 = "pmi2"

var mpiTypes = []string{"none", mpiPMI2}

// checkMPI answers --mpi=list, and refuses a type that does not exist.
func (o *options) checkMPI(env *cli.Env) error {
	switch {
	case o.mpi == "list":
		fmt.Fprintf(env.Stdout, "MPI plugin types are...\n\t%s\n", strings.Join(mpiTypes, "\n\t"))
		return cli.Exit(0)
	case strings.HasPrefix(o.mpi, "pmix"):
		return errors.New("--mpi=pmix is not supported yet: start Open MPI programs with mpirun inside the allocation, " +
			"and those of MPICH and its relatives with --mpi=pmi2")
	case o.mpi != "" && !slices.Contains(mpiTypes, o.mpi):
		return fmt.Errorf("Invalid MPI type '%.40s', --mpi=list for acceptable types", o.mpi)
	}
	return nil
}

// offerPMI has the nodes serve PMI to their tasks, if any part of the step asks for that.
func (s *step) offerPMI(nodes []stepclient.Node) {
	asks := func(p *part) bool { return cmp.Or(p.mpi, settings.Value(s.site, settings.MpiDefault)) == mpiPMI2 }
	if !slices.ContainsFunc(s.parts, asks) {
		return
	}
	offer, nodeOfRank := &stepio.PMI{Size: s.tasks}, make([]int, s.tasks)
	for i, node := range nodes {
		launch := node.Launch
		launch.PMI = offer
		for local := range launch.Tasks {
			task := &launch.Tasks[local]
			nodeOfRank[task.Rank] = i
			task.Env = append(task.Env, "PMI_RANK="+strconv.Itoa(task.Rank), "PMI_SIZE="+strconv.Itoa(s.tasks), "PMI_JOBID="+s.id())
		}
	}
	offer.Mapping = pmi.Mapping(nodeOfRank)
}

func (s *supervisor) onPMI(event stepclient.Event) {
	if s.hub == nil {
		s.hub = pmi.NewHub(len(s.nodes), s.running.SendPMI)
	}
	switch abort, err := s.hub.Receive(event.Node, event.Data); {
	case s.stopping || abort == nil && err == nil:
		return
	case err != nil:
		s.env.Errorf("Killing StepId=%s: %v", s.step.id(), err)
	default:
		s.env.Errorf("Killing StepId=%s because of %v", s.step.id(), abort)
	}
	s.worsen(api.Exit{Code: 1})
	s.kill()
}
