package srun

import "github.com/sluice-hpc/sluice/internal/cli"

func sections() []cli.Section {
	return []cli.Section{
		{
			Title:  "Streams",
			Text:   "The values of `--input`, `--output` and `--error`. A pattern takes sbatch's symbols, and `%s` for the step.",
			Header: []string{"Value", "Meaning"},
			Rows: [][]string{
				{"all", "every task uses srun's stream (the default)"},
				{"none", "no task does"},
				{"RANK", "only that task does"},
				{"out-%j.%s", "srun opens one file for all tasks"},
				{"out-%t", "with %t (rank), %n (node's index) or %N (its name), each node opens its tasks' files"},
			},
		},
		{
			Title: "Several programs",
			Text: "Each line of a `--multi-prog` file is `RANKS PROGRAM [ARGUMENT...]`. `RANKS` is a list such as `0,2-5`,\n" +
				"or `*` for all that are left. `%t` is the rank and `%o` its place in the list, except within single quotes.",
		},
		{
			Title:  "Signals",
			Header: []string{"Signal", "Effect"},
			Rows: [][]string{
				{"INT", "shows the tasks' states; a second within a second reaches them and ends the step; a third kills them"},
				{"TERM HUP QUIT", "kills the tasks"},
				{"USR1 USR2 ALRM", "is passed on to every task"},
			},
		},
		{
			Title: "Exit status", ManualOnly: true,
			Header: []string{"Status", "Meaning"},
			Rows: [][]string{
				{"any", "the highest of the tasks, where a signal counts as 128 plus its number"},
				{"1", "no job or no step, a lost node, or a task out of memory; SLURM_EXIT_ERROR and SLURM_EXIT_IMMEDIATE replace it for the first two"},
				{"255", "a bad or unsupported option"},
			},
		},
	}
}
