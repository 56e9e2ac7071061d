package placement

import "math"

// RulesOut says why a node is of no use to the request whatever it has free, or "".
func (r *Request) RulesOut(node int) string {
	sh := r.part.site.shapes[node]
	allowed := false
	for option := range max(len(r.constraint.options), 1) {
		allowed = allowed || r.constraint.allows(sh, option)
	}
	switch {
	case r.excludes(node):
		return "excluded"
	case len(r.required) >= r.maxNodes && !r.requires(node):
		return "not in its node list"
	case !allowed:
		return "without its features"
	case sh.tmpDisk < r.tmpDisk:
		return "too small in temporary disk"
	}
	return ""
}

// Lacks names what a node has too little of to take any of the request's tasks, or "".
func (r *Request) Lacks(node int, free Free) string {
	sh := r.part.site.shapes[node]
	takes := func(free Free) bool { room, _ := r.room(sh, free); return room > 0 }
	if takes(free) {
		return ""
	}
	if free.Mem = math.MaxInt64 / 2; takes(free) {
		return "memory"
	}
	plain := *r
	plain.wants = nil
	if room, _ := plain.room(sh, free); room > 0 {
		return "GPUs or other generic resources"
	}
	return "CPUs"
}
