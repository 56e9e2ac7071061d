package main

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/deploy/package/pages"
	"github.com/sluice-hpc/sluice/internal/chdb"
)

const (
	// packageName is not "sluice", because Debian has an unrelated package of that name.
	packageName = "sluice-hpc"
	docDir      = "share/doc/" + packageName
	// namesDir is a prefix of its own for all that bears one of Slurm's names, so an installed Slurm
	// keeps its files. Whoever puts its bin on PATH gets its manual pages too: man looks beside PATH.
	namesDir = "lib/sluice"
	// unitPrefix is where the units in deploy/systemd expect the programs.
	unitPrefix = "/usr/local"
)

// release is everything that goes into a package.
type release struct {
	// version is Go's, without the "v".
	version string
	date    time.Time
	// glibc is the oldest C library that will do.
	glibc string
	// client, server and engine are paths on this machine.
	client, server, engine string
	commands, verbs        []pages.Page
	// These are texts by file name.
	units, documents, licences map[string]string
}

// entry is a file or a link, with a path from the prefix. A file holds text, or else what source does.
type entry struct {
	path         string
	mode         fs.FileMode
	text, source string
	// target makes it a link, and is a path from the prefix too.
	target string
}

// layout lists what is installed under prefix. Only the units depend on that, so the rest may be moved.
func (r release) layout(prefix string) []entry {
	entries := []entry{
		{path: "bin/sluice", mode: 0o755, source: r.client},
		{path: "bin/sluiced", mode: 0o755, source: r.server},
		{path: path.Join(chdb.InstallDir, path.Base(r.engine)), mode: 0o644, source: r.engine},
	}
	for name, text := range r.units {
		entries = append(entries, file("lib/systemd/system/"+path.Base(name), strings.ReplaceAll(text, unitPrefix+"/bin/", prefix+"/bin/")))
	}
	for name, text := range r.documents {
		entries = append(entries, file(path.Join(docDir, name), text))
	}
	for name, text := range r.licences {
		entries = append(entries, file(path.Join(docDir, name), text))
	}
	programs := []pages.Page{
		pages.Program("sluice", "Submit, watch and manage jobs on a Sluice cluster, with Slurm's commands and its own.", r.commands),
		pages.Program("sluiced", "Run a Sluice cluster's servers and agents.", r.verbs),
	}
	for _, program := range programs {
		entries = append(entries, completions("", program)...)
	}
	for _, page := range slices.Concat(programs, r.commands, r.verbs) {
		entries = append(entries, file(manPath(page.Topic()), gzipped(page.Man(r.version, r.date))))
	}
	for _, command := range r.commands {
		if command.Name == command.Word() {
			entries = append(entries, ownName(command)...)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return entries
}

// ownName lets a command such as sbatch be run, looked up and completed by that name.
func ownName(command pages.Page) []entry {
	return append(completions(namesDir, command),
		entry{path: path.Join(namesDir, "bin", command.Name), target: "bin/sluice"},
		entry{path: path.Join(namesDir, manPath(command.Name)), target: manPath(command.Topic())})
}

func completions(dir string, page pages.Page) []entry {
	return []entry{
		file(path.Join(dir, "share/bash-completion/completions", page.Name), page.Bash()),
		file(path.Join(dir, "share/fish/vendor_completions.d", page.Name+".fish"), page.Fish()),
		file(path.Join(dir, zshDir, "_"+page.Name), page.Zsh()),
	}
}

const zshDir = "share/zsh/site-functions"

func manPath(topic string) string { return "share/man/man1/" + topic + ".1.gz" }

func file(name, text string) entry {
	if strings.HasPrefix(text, "#!") {
		return entry{path: name, mode: 0o755, text: text}
	}
	return entry{path: name, mode: 0o644, text: text}
}
