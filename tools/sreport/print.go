package sreport

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/timespec"
)

// line is a row for one TRES.
type line struct {
	*row
	tres int
}

type field = accttable.Field[line]

func (r *report) print(w io.Writer) error {
	rows := r.build(r)
	var lines []line
	for i := range rows {
		for t := 0; t < len(r.request.TRES) && (t == 0 || !r.request.BySize); t++ {
			lines = append(lines, line{&rows[i], t})
		}
	}
	fields, err := accttable.Choose(r.fields(lines), cmp.Or(r.format, r.defaultFormat()))
	if err != nil {
		return err
	}
	if r.request.BySize {
		fields = append(fields, r.sizeFields(rows)...)
	}
	if !r.style.NoHeader {
		rule := strings.Repeat("-", 80)
		fmt.Fprintf(w, "%s\n%s\n%s\n%[1]s\n", rule, r.titleLine(), r.unitLine())
	}
	table := accttable.New(w, fields, r.style)
	err = table.Header()
	for _, l := range lines {
		err = cmp.Or(err, table.Row(l))
	}
	return err
}

func (r *report) titleLine() string {
	title := fmt.Sprintf("%s %s - %s", r.title, timespec.Stamp(max(r.request.Since, 1)), timespec.Stamp(r.request.Until-1))
	switch r.name {
	case "Utilization":
		return title
	case "TopUsage":
		title = fmt.Sprintf("Top %d %s", r.top, title)
	}
	return fmt.Sprintf("%s (%d secs)", title, r.request.Until-r.request.Since)
}

func (r *report) unitLine() string {
	kind := ""
	if len(r.tres) > 0 {
		kind = "TRES type is " + r.request.TRES[0] + "\n"
	}
	switch {
	case r.countJobs && r.request.BySize:
		return kind + "Units are in number of jobs ran"
	case r.request.BySize:
		return kind + "Time reported in " + r.units.name
	case r.units.seconds == 0:
		return "Usage reported in " + r.units.name
	case len(r.tres) > 0:
		return "Usage reported in TRES " + r.units.name
	}
	return "Usage reported in CPU " + r.units.name
}

func (r *report) defaultFormat() string {
	format := "Cluster," + r.columns
	switch {
	case r.request.BySize:
		return format
	case len(r.tres) > 0:
		format += ",TresName"
	}
	switch {
	case r.name == "Utilization":
		return format + ",Allocated,Down,PlannedDown,Idle,Planned,Reported"
	case len(r.tres) > 0 || r.request.ByWCKey:
		return format + ",Used"
	}
	return format + ",Used,Energy"
}

// reported is the cluster's resource-seconds. Imported jobs ran on nodes of which nothing is known, so it is at least what jobs held.
func (r *report) reported(t int) int64 { return max(r.usage.Capacity[t], r.usage.Allocated[t]) }

func (r *report) fields(lines []line) []field {
	u, account, wckey := r.usage, 15, field{Name: "WCKey", Width: 15, Value: func(l line) string { return l.wckey }}
	if r.request.BySize {
		account, wckey.Name, wckey.Width = 9, "Wckey", 9
	} else if r.tree {
		account = -20
	}
	// A column of amounts grows to its widest.
	amount := func(name, aliases string, of func(line) int64) field {
		f := field{Name: name, Aliases: aliases, Width: 8, Value: func(l line) string { return r.units.format(of(l), r.reported(l.tres)) }}
		if r.units.percent && r.units.seconds > 0 && r.name != "Utilization" {
			f.Width = 17
		}
		for _, l := range lines {
			f.Width = max(f.Width, len(f.Value(l)))
		}
		return f
	}
	energy := amount("Energy", "", func(line) int64 { return 0 })
	energy.Value, energy.Overflow = func(l line) string { return strconv.FormatInt(l.joules, 10) }, accttable.Spill
	return []field{
		{Name: "Cluster", Width: 9, Value: func(line) string { return u.Cluster }},
		{Name: "Account", Aliases: "Accounts", Width: account, Value: func(l line) string { return strings.Repeat(" ", l.indent) + l.account }},
		{Name: "Login", Width: 9, Value: func(l line) string { return l.user }},
		{Name: "Proper Name", Width: 15, Value: func(l line) string { return properName(l.user) }},
		wckey,
		{Name: "TRES Name", Aliases: "TresName", Width: 14, Value: func(l line) string { return r.request.TRES[l.tres] }},
		amount("Used", "", func(l line) int64 { return l.seconds[l.tres] }),
		energy,
		amount("Allocated", "", func(l line) int64 { return l.seconds[l.tres] }),
		amount("Down", "", func(l line) int64 { return u.Down[l.tres] }),
		amount("PLND Down", "PlannedDown", func(l line) int64 { return u.Maintenance[l.tres] }),
		amount("Idle", "", func(l line) int64 {
			return max(r.reported(l.tres)-u.Allocated[l.tres]-u.Down[l.tres]-u.Maintenance[l.tres], 0)
		}),
		amount("Planned", "Reserved", func(line) int64 { return 0 }),
		amount("Reported", "", func(l line) int64 { return r.reported(l.tres) }),
	}
}

func properName(login string) string {
	if login == "" {
		return ""
	}
	account, err := user.Lookup(login)
	if err != nil {
		return ""
	}
	return account.Name
}

func (r *report) sizeFields(rows []row) (fields []field) {
	var total int64
	sizes := map[int64]bool{}
	for _, one := range rows {
		for size, amount := range one.bySize {
			sizes[size], total = true, total+amount
		}
	}
	noun := "CPUs"
	if len(r.tres) > 0 {
		noun = "TRES"
	}
	between := func(l line, least, most int64) (sum int64) {
		for size, amount := range l.bySize {
			if least <= size && size <= most {
				sum += amount
			}
		}
		return sum
	}
	column := func(title string, least, most int64) {
		fields = append(fields, field{Name: title + " " + noun, Width: 13, Overflow: accttable.Spill, Value: func(l line) string {
			if r.countJobs {
				return strconv.FormatInt(between(l, least, most), 10)
			}
			return r.units.format(between(l, least, most), total)
		}})
	}
	least := int64(0)
	for _, next := range r.grouping {
		column(fmt.Sprintf("%d-%d", least, next-1), least, next-1)
		least = next
	}
	if r.grouping != nil {
		column(fmt.Sprint(">= ", least), least, math.MaxInt64)
		clear(sizes)
	}
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		column(fmt.Sprint(size), size, size)
	}
	return append(fields, field{Name: "% of cluster", Width: 12, Value: func(l line) string {
		return units{percent: true}.format(between(l, 0, math.MaxInt64), total)
	}})
}
