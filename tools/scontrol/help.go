package scontrol

import (
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/reserve"
)

func sections() []cli.Section {
	return []cli.Section{
		tableSection("Commands", commands(),
			"Words may be typed in any letter case and cut short. With no command, scontrol reads commands\n"+
				"from standard input, where `!!` repeats the last. JOBS is a list such as `41,42_[1-3]`; hold,\n"+
				"uhold and release also take `jobname=NAME`."),
		tableSection("Entities of show", entities(),
			"hostnames, hostlist and hostlistsorted need no cluster. With `--details`, a job's lines for each\n"+
				"node count its CPUs in `CPU_IDs`, and do not say which they are."),
		{
			Title: "Keys of update",
			Text: "One key says what to change, and the others say how. `TimeLimit+=10` and `TimeLimit-=10` adjust\n" +
				"a job's limit, and `Nodes+=` and `Nodes-=` a partition's nodes. Only administrators change nodes\n" +
				"and partitions.",
			Header: []string{"What", "Keys"},
			Rows: [][]string{
				{"JobId=JOBS", strings.Join(jobspec.KeyNames(), ", ")},
				{"JobName=NAME [UserId=USER]", "the same, for the jobs with that name"},
				{"NodeName=HOSTLIST", strings.Join(nodeKeys(), ", ")},
				{"PartitionName=NAME", strings.Join(partitionKeys(), ", ")},
				{"ReservationName=NAME", strings.Join(reserve.KeyNames(), ", ")},
			},
		},
	}
}

func tableSection(title string, table []command, text string) cli.Section {
	section := cli.Section{Title: title, Header: []string{"Form", "Meaning"}}
	var lacked []string
	for _, row := range table {
		if row.run == nil {
			lacked = append(lacked, row.name)
		} else {
			section.Rows = append(section.Rows, []string{strings.TrimSpace(row.name + " " + row.usage), row.help})
		}
	}
	section.Text = text + "\n\nNot supported: " + strings.Join(lacked, ", ") + "."
	return section
}
