package slurmconf

import "strings"

// Entry is a key, or one option of a key as "Key=option", and what Sluice makes of it.
type Entry struct {
	// Section is a kind of line such as NodeName, or a file beside slurm.conf. Cluster-wide keys have none.
	Section string
	Name    string
	Class   Class
	// Reason says what an honoured key does, or why another is not honoured.
	Reason string
}

// Catalog lists every key that is known, for the manual.
func Catalog() []Entry {
	var entries []Entry
	for _, keys := range allTables() {
		for _, k := range flatten(keys) {
			entries = append(entries, Entry{Section: keys.section, Name: k.name, Class: k.class, Reason: k.reason})
		}
	}
	return entries
}

func allTables() []*table {
	return append(slurmConfTables(), gresKeys(), cgroupKeys(), jobContainerKeys(), ociKeys(), topologyKeys(), stagingKeys())
}

// flatten replaces each key that has options with a key for each option.
func flatten(keys *table) []key {
	var flat []key
	for _, k := range keys.keys {
		if k.options == nil {
			flat = append(flat, k)
			continue
		}
		for _, option := range k.options.keys {
			if option.name == k.def {
				option.def = "the default"
			}
			option.name = k.name + "=" + option.name
			if k.alias != "" {
				option.alias = k.alias + strings.TrimPrefix(option.name, k.name)
			}
			flat = append(flat, option)
		}
	}
	return flat
}
