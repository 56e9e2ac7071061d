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

// linked makes the commands that a link of the same name runs. Making only the one that is wanted
// keeps the others' code from being paged in.
func linked() map[string]func() *cli.Command {
	return map[string]func() *cli.Command{
		"bjobs":    foreign.Bjobs,
		"bkill":    foreign.Bkill,
		"bsub":     foreign.Bsub,
		"qdel":     foreign.Qdel,
		"qstat":    foreign.Qstat,
		"qsub":     foreign.Qsub,
		"sacct":    sacct.Command,
		"sacctmgr": sacctmgr.Command,
		"salloc":   salloc.Command,
		"sattach":  sattach.Command,
		"sbatch":   sbatch.Command,
		"sbcast":   sbcast.Command,
		"scancel":  scancel.Command,
		"scontrol": scontrol.Command,
		"sdiag":    sdiag.Command,
		"seff":     seff.Command,
		"sinfo":    sinfo.Command,
		"sprio":    sprio.Command,
		"squeue":   squeue.Command,
		"sreport":  sreport.Command,
		"srun":     srun.Command,
		"sshare":   sshare.Command,
		"sstat":    sstat.Command,
	}
}

func slurmCommands() (commands []*cli.Command) {
	makers := linked()
	for _, name := range Names() {
		commands = append(commands, makers[name]())
	}
	return commands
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
