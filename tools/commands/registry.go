package commands

import (
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/tools/audit"
	"github.com/sluice-hpc/sluice/tools/foreign"
	"github.com/sluice-hpc/sluice/tools/generate"
	"github.com/sluice-hpc/sluice/tools/importer"
	"github.com/sluice-hpc/sluice/tools/pilots"
	"github.com/sluice-hpc/sluice/tools/sacct"
	"github.com/sluice-hpc/sluice/tools/sacctmgr"
	"github.com/sluice-hpc/sluice/tools/salloc"
	"github.com/sluice-hpc/sluice/tools/sattach"
	"github.com/sluice-hpc/sluice/tools/sbatch"
	"github.com/sluice-hpc/sluice/tools/sbcast"
	"github.com/sluice-hpc/sluice/tools/scancel"
	"github.com/sluice-hpc/sluice/tools/scontrol"
	"github.com/sluice-hpc/sluice/tools/sdiag"
	"github.com/sluice-hpc/sluice/tools/seff"
	"github.com/sluice-hpc/sluice/tools/sinfo"
	"github.com/sluice-hpc/sluice/tools/sprio"
	"github.com/sluice-hpc/sluice/tools/sql"
	"github.com/sluice-hpc/sluice/tools/squeue"
	"github.com/sluice-hpc/sluice/tools/sreport"
	"github.com/sluice-hpc/sluice/tools/srun"
	"github.com/sluice-hpc/sluice/tools/sshare"
	"github.com/sluice-hpc/sluice/tools/sstat"
	"github.com/sluice-hpc/sluice/tools/usage"
	"github.com/sluice-hpc/sluice/tools/web"
	"github.com/sluice-hpc/sluice/tools/why"
)

// slurmCommands are those that a link of the same name runs.
func slurmCommands() []*cli.Command {
	return []*cli.Command{
		foreign.Bjobs(),
		foreign.Bkill(),
		foreign.Bsub(),
		foreign.Qdel(),
		foreign.Qstat(),
		foreign.Qsub(),
		sacct.Command(),
		sacctmgr.Command(),
		salloc.Command(),
		sattach.Command(),
		sbatch.Command(),
		sbcast.Command(),
		scancel.Command(),
		scontrol.Command(),
		sdiag.Command(),
		seff.Command(),
		sinfo.Command(),
		sprio.Command(),
		squeue.Command(),
		sreport.Command(),
		srun.Command(),
		sshare.Command(),
		sstat.Command(),
	}
}

// ownCommands run only as "sluice NAME".
func ownCommands() []*cli.Command {
	return []*cli.Command{
		audit.Command(),
		generate.Command(),
		pilots.Command(),
		helpCommand(),
		usage.IdleCommand(),
		importer.Command(),
		web.RevokeCommand(),
		simulateCommand(),
		sql.Command(),
		usage.TopCommand(),
		versionCommand(),
		web.Command(),
		why.Command(),
	}
}
