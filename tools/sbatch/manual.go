package sbatch

import "github.com/sluice-hpc/sluice/internal/cli"

func sections() []cli.Section {
	return []cli.Section{
		{
			Title: "The script",
			Text: "A name that starts with neither `.` nor `/` is looked for in the folder of the command line's\n" +
				"`--chdir`, then in the current folder, and then along `PATH`.",
		},
		{
			Title: "Directives",
			Text: "Lines that start with `#SBATCH`, up to the script's first command, hold options. Quotes group\n" +
				"words, a backslash protects one character, and `#` starts a comment. Variables are not expanded.\n" +
				"The common `#PBS` and `#BSUB` options are read too, and others get a warning.\n" +
				"The command line beats `SBATCH_*` variables, which beat the script.\n" +
				"Only `--mail-type` adds to its earlier values, which `NONE` drops.\n" +
				"`#SBATCH hetjob`, like `:` on the command line, starts the next component of a heterogeneous job.",
		},
		{
			Title:  "Dependencies",
			Text:   "Join conditions with `,` to need all, or with `?` to need one. `ID` may be `ID_TASK`, and may repeat: `afterok:41:42`.",
			Header: []string{"Condition", "The job may start once"},
			Rows: [][]string{
				{"after:ID[+MINUTES]", "the other has started or been cancelled, and so many minutes have passed"},
				{"afterany:ID", "the other has ended; a bare ID means this"},
				{"afterok:ID", "the other has succeeded"},
				{"afternotok:ID", "the other has failed"},
				{"aftercorr:ID", "the task with the same index in the other array has succeeded"},
				{"afterburstbuffer:ID", "the other has ended, and its data has been staged out"},
				{"singleton", "the user's earlier jobs of the same name have ended"},
			},
		},
		{
			Title:  "Exported variables",
			Text:   "`SLURM_*` variables always reach the job. The login environment lies beneath what is exported.",
			Header: []string{"Value of --export", "The job gets"},
			Rows: [][]string{
				{"ALL", "all of the caller's variables (the default)"},
				{"NONE", "the user's login environment on the node"},
				{"NIL", "nothing else"},
				{"A,B=value", "the login environment and the listed variables"},
				{"ALL,B=value", "the login environment, the caller's variables and the listed ones"},
			},
		},
		{
			Title: "Exit status", ManualOnly: true,
			Header: []string{"Status", "Meaning"},
			Rows: [][]string{
				{"0", "the job was accepted"},
				{"1", "a bad script or count, a refused job, or an unreachable cluster; SLURM_EXIT_ERROR replaces it for the last two"},
				{"255", "a bad or unsupported option"},
				{"any", "with --wait, the job's exit code: the highest of an array, and 1 after a signal"},
			},
		},
		{
			Title: "Limits", ManualOnly: true,
			Header: []string{"Limit", "Applies to"},
			Rows: [][]string{
				{"4 MiB", "the script, unless max_script_size is lower"},
				{"2 MiB", "the environment"},
				{"256 KiB", "the options and arguments together, and a file of nodes"},
				{"4096 bytes", "a path"},
				{"2048 bytes", "a constraint"},
				{"1024 bytes", "a name, account, QOS, workload key, comment or mail address"},
				{"10,000", "the dependencies of a job, and the words in a script's directives"},
			},
		},
		{
			Title: "Differences from Slurm", ManualOnly: true,
			Text: "- Without a MailProg no mail is sent. sbatch says so on a terminal and with `-v`, and stays silent for programs.\n" +
				"- Lists of sizes in `--nodes` and a choice of licenses are refused.\n" +
				"- `--exclusive=user`, `mcs` and `topo` give whole nodes, with a warning.\n" +
				"- `--overcommit` does not shrink the allocation, and warns of that.\n" +
				"- `--test-only` uses up no job id, and fails for a job that a partition's state or limits would keep waiting.",
		},
	}
}
