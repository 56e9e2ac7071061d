package roster

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice-hpc/sluice/internal/keyword"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The bounds on one change.
const (
	maxSettings  = 200
	maxNameBytes = 128
	maxTextBytes = 4096
)

// settings are a change's Set, read. Each function edits a copy of a record.
type settings struct {
	account     []func(*api.Account)
	user        []func(*api.User)
	association []func(*api.Association)
	qos         []func(*api.QOS)

	// These also guide an addition, or reach beyond one record.
	parent, defaultAccount string
	qosShift               []string
	resetUsage             bool
}

func applyAll[R any](record *R, edits []func(*R)) {
	for _, edit := range edits {
		edit(record)
	}
}

// setting is one key. read gets the sign after the key, and reports whether the value is good.
type setting struct {
	names string
	read  func(sign, value string) bool
	// signed allows += and -=.
	signed bool
}

// parser reads the settings of one change.
type parser struct {
	*editor
	settings
	// cause says more of a bad value.
	cause string
}

func (e *editor) parse(entity api.Entity, set []api.Setting) (*settings, *api.Error) {
	p := &parser{editor: e}
	var known []setting
	switch entity {
	case api.EntityAccount:
		known = append(p.accountKeys(), p.associationKeys()...)
	case api.EntityUser:
		known = append(p.userKeys(), p.associationKeys()...)
	case api.EntityCluster:
		known = p.associationKeys()
	case api.EntityQOS:
		known = p.qosKeys()
	}
	for _, one := range set {
		name := strings.TrimRight(one.Key, "+-")
		sign, i := one.Key[len(name):], keyword.Find(known, func(s *setting) string { return s.names }, name)
		switch {
		case i < 0 || sign != "" && (!known[i].signed || len(sign) > 1):
			return nil, bad("Unknown option: %.40s=%.40s", one.Key, one.Value)
		case len(one.Value) > maxTextBytes || strings.ContainsFunc(one.Value, unicode.IsControl) || strings.Contains(one.Value, `"`) && strings.Contains(one.Value, "'"):
			return nil, bad("%.40s may have %d bytes on one line, and only one kind of quotation mark", name, maxTextBytes)
		case !known[i].read(sign, one.Value):
			return nil, &api.Error{Code: api.CodeInvalidOption, Message: fmt.Sprintf("Invalid %.40s value: %.60s", name, one.Value), Detail: p.cause}
		}
	}
	return &p.settings, nil
}

// sets makes a key whose value, once parsed, goes into a kind of record.
func sets[R, V any](names string, edits *[]func(*R), parse func(string) (V, bool), store func(*R, V)) setting {
	return setting{names: names, read: func(_, text string) bool {
		value, ok := parse(text)
		*edits = append(*edits, func(record *R) { store(record, value) })
		return ok
	}}
}

func lower(text string) (string, bool)    { return strings.ToLower(text), true }
func verbatim(text string) (string, bool) { return text, true }

// optional reads a count, or -1 for none.
func optional(text string) (*int64, bool) {
	n, err := strconv.ParseInt(text, 10, 33)
	if n == -1 {
		return nil, true
	}
	return &n, err == nil && n >= 0
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func (p *parser) warn(what string) {
	if warning := what + " is kept, but has no effect"; !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

func (p *parser) accountKeys() []setting {
	return []setting{
		sets("Description", &p.account, lower, func(a *api.Account, v string) { a.Description = v }),
		sets("Organization", &p.account, lower, func(a *api.Account, v string) { a.Organization = v }),
		{names: "Parent", read: func(_, name string) bool { p.parent = strings.ToLower(name); return name != "" }},
	}
}

// ParseAdminLevel reads None, Operator or Administrator, which may be cut short.
func ParseAdminLevel(text string) (api.AdminLevel, bool) {
	i := keyword.Index([]string{"None", "Operator", "Administrator SuperUser"}, text)
	return []api.AdminLevel{"", api.Operator, api.Administrator}[max(i, 0)], i >= 0
}

func (p *parser) userKeys() []setting {
	return []setting{
		sets("AdminLevel", &p.user, ParseAdminLevel, func(u *api.User, v api.AdminLevel) { u.AdminLevel = v }),
		{names: "DefaultAccount", read: func(_, name string) bool {
			p.defaultAccount = strings.ToLower(name)
			p.user = append(p.user, func(u *api.User) { u.DefaultAccount = p.defaultAccount })
			return name != ""
		}},
		sets("DefaultWCKey", &p.user, lower, func(u *api.User, v string) { u.DefaultWCKey, u.WCKeys = v, edited(u.WCKeys, "+", split(v)) }),
		{names: "WCKeys", signed: true, read: func(sign, list string) bool {
			p.user = append(p.user, func(u *api.User) {
				if u.WCKeys = edited(u.WCKeys, cmp.Or(sign, "+"), split(strings.ToLower(list))); !slices.Contains(u.WCKeys, u.DefaultWCKey) {
					u.DefaultWCKey = cmp.Or(u.WCKeys[:min(len(u.WCKeys), 1)]...)
				}
			})
			return true
		}},
	}
}

// edited replaces a list, adds to it or takes from it. What it has already keeps its place.
func edited(list []string, sign string, items []string) []string {
	kept := slices.DeleteFunc(slices.Clone(list), func(item string) bool { return sign == "" || sign == "-" && slices.Contains(items, item) })
	for _, item := range items {
		if sign != "-" && !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func shares(text string) (int64, bool) {
	if strings.EqualFold(text, "parent") || text == strconv.Itoa(math.MaxInt32) { // The second is how Slurm dumps it.
		return api.ParentShares, true
	}
	n, ok := optional(text)
	return *cmp.Or(n, new(int64(1))), ok
}

func (p *parser) knownQOS(text string) (string, bool) {
	name := strings.ToLower(text)
	if name == "-1" || name == "" {
		return "", true
	}
	p.cause = fmt.Sprintf("there is no QOS %.40s", name)
	return name, p.editor.qos.has(name)
}

func (p *parser) associationKeys() []setting {
	return append([]setting{
		sets("Fairshare Shares", &p.association, shares, func(a *api.Association, v int64) { a.Shares = v }),
		sets("Priority", &p.association, optional, func(a *api.Association, v *int64) { a.Priority = v }),
		sets("DefaultQOS DefQOS", &p.association, p.knownQOS, func(a *api.Association, v string) { a.DefaultQOS = v }),
		sets("Comment", &p.association, verbatim, func(a *api.Association, v string) { a.Comment = v }),
		{names: "QOS QosLevel", signed: true, read: p.readQOSList},
		p.rawUsage(),
	}, p.limitKeys(false, func(limits []api.Limit) {
		p.association = append(p.association, func(a *api.Association) { a.Limits = withLimits(a.Limits, limits) })
	})...)
}

func (p *parser) rawUsage() setting {
	return setting{names: "RawUsage", read: func(_, value string) bool {
		p.resetUsage, p.cause = true, "usage can only be reset to 0"
		return value == "0"
	}}
}

// NoQOS as a list allows none, where an empty list means the parent's.
const NoQOS = "-"

func (p *parser) readQOSList(sign, list string) bool {
	if list == NoQOS {
		p.association = append(p.association, func(a *api.Association) { a.QOS = []string{""} })
		return true
	}
	items := split(strings.ToLower(list))
	if sign != "" && len(items) == 0 {
		return false
	}
	for i, item := range items {
		if _, known := p.knownQOS(strings.TrimLeft(item, "+-")); !known || strings.TrimLeft(item, "+-") == "" {
			return false
		}
		if !isShift(item) {
			items[i] = sign + item
		}
	}
	if len(items) > 0 && !slices.ContainsFunc(items, func(item string) bool { return !isShift(item) }) {
		p.qosShift = append(p.qosShift, items...)
		p.association = append(p.association, func(a *api.Association) { a.QOS = shifted(a.QOS, items) })
		return true
	}
	p.association = append(p.association, func(a *api.Association) { a.QOS = items })
	p.cause = "a list either replaces the QOS, or adds and removes some"
	return !slices.ContainsFunc(items, isShift)
}

func isShift(item string) bool { return strings.HasPrefix(item, "+") || strings.HasPrefix(item, "-") }

// replaces reports whether an association's own list stands in place of its parent's.
func replaces(own []string) bool { return len(own) > 0 && !isShift(own[0]) }

// shifted applies items such as "+high" to an association's own list.
func shifted(own, items []string) []string {
	absolute := replaces(own)
	for _, item := range items {
		name := item[1:]
		switch own = edited(own, "-", []string{"", name, "+" + name, "-" + name}); {
		case !absolute:
			own = append(own, item)
		case item[0] == '+':
			own = append(own, name)
		}
	}
	if absolute && len(own) == 0 {
		return []string{""}
	}
	return own
}

func (p *parser) limitKeys(ofQOS bool, add func([]api.Limit)) (keys []setting) {
	for _, key := range LimitKeys(ofQOS) {
		keys = append(keys, setting{names: key.Names, read: func(_, text string) bool {
			limits, ok := key.parse(text)
			for _, limit := range limits {
				if _, known := p.catalog.Index(limit.TRES); limit.TRES != "" && limit.Value >= 0 && !known {
					if !strings.Contains(limit.TRES, "/") && !slices.Contains([]string{"energy", "vmem", "pages"}, limit.TRES) {
						p.cause = fmt.Sprintf("no TRES is named %.40s; \"sacctmgr show tres\" lists them", limit.TRES)
						return false
					}
					p.warn("The cluster does not count " + limit.TRES + " now, so a limit on it")
				}
			}
			if key.Inert && text != "-1" {
				p.warn(string(key.Limit))
			}
			add(limits)
			return ok
		}})
	}
	return keys
}
