package placement

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Limits on a constraint, which is evaluated at every attempt to place its job.
const (
	maxConstraintBytes  = 8192
	maxConstraintDepth  = 8
	maxConstraintCounts = 32
)

// A constraint is a parsed --constraint. The zero value allows any node.
type constraint struct {
	every expression
	// options come from [a|b]: all of a job's nodes match the same one.
	options []expression
	counts  []count
}

// A count is a*2: at least so many of the job's nodes have the features.
type count struct {
	features expression
	nodes    int
}

// An expression is read from left to right, as in Slurm: a|b&c is (a|b)&c.
type expression []term

type term struct {
	// or joins the term to those before it with |, not &.
	or      bool
	kind    termKind
	feature int
	group   expression
	// nodes is the term's count, which the parser moves to the constraint's counts.
	nodes int
}

type termKind int

const (
	groupTerm termKind = iota
	featureTerm
	optionTerm // stands for the option being tried
)

func (c constraint) allows(sh *shape, option int) bool {
	if len(c.options) == 0 {
		return c.every.matches(sh, nil)
	}
	return c.every.matches(sh, c.options[option])
}

func (c constraint) countedNodes() (nodes int) {
	for _, count := range c.counts {
		nodes += count.nodes
	}
	return bounded(nodes)
}

func (e expression) matches(sh *shape, option expression) bool {
	result := true
	for _, t := range e {
		if t.or == result {
			continue
		}
		switch t.kind {
		case featureTerm:
			_, result = slices.BinarySearch(sh.features, t.feature)
		case groupTerm:
			result = t.group.matches(sh, option)
		case optionTerm:
			result = option.matches(sh, nil)
		}
	}
	return result
}

func (e expression) hasOr() bool { return slices.ContainsFunc(e, func(t term) bool { return t.or }) }

func (e expression) hasCount() bool {
	return slices.ContainsFunc(e, func(t term) bool { return t.nodes > 0 })
}

var errFeature = &api.Error{Code: api.CodeInvalidFeature, Message: "Invalid feature specification"}

type constraintParser struct {
	constraint
	rest      string
	features  map[string]int
	bracketed bool
}

func parseConstraint(text string, features map[string]int) (constraint, error) {
	if text == "" {
		return constraint{}, nil
	}
	if len(text) > maxConstraintBytes {
		return constraint{}, errFeature.WithDetail("a constraint may have at most %d bytes", maxConstraintBytes)
	}
	p := constraintParser{rest: text, features: features}
	every, err := p.expression(0)
	if err != nil {
		return constraint{}, err
	}
	if p.rest != "" || every.hasOr() && (every.hasCount() || len(p.counts) > 0) {
		return constraint{}, errFeature
	}
	// Outside brackets, as in Slurm, the same nodes must meet all of the counts.
	var joint count
	for _, t := range every {
		if t.nodes == 0 {
			p.every = append(p.every, t)
		} else {
			joint = count{features: append(joint.features, t), nodes: max(joint.nodes, t.nodes)}
		}
	}
	if joint.nodes > 0 {
		p.counts = append(p.counts, joint)
	}
	return p.constraint, nil
}

func (p *constraintParser) skip(sign string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, sign)
	return found
}

func (p *constraintParser) expression(depth int) (expression, error) {
	if depth > maxConstraintDepth {
		return nil, errFeature.WithDetail("a constraint may nest at most %d deep", maxConstraintDepth)
	}
	var e expression
	for or := false; ; {
		t, err := p.term(depth)
		if err != nil {
			return nil, err
		}
		if p.skip("*") {
			t.nodes, err = strconv.Atoi(p.word())
			if err != nil || t.nodes < 1 || t.nodes > unbounded {
				return nil, errFeature
			}
		}
		t.or = or
		e = append(e, t)
		if or = p.skip("|"); !or && !p.skip("&") && !p.skip(",") {
			return e, nil
		}
	}
}

func (p *constraintParser) word() string {
	end := strings.IndexAny(p.rest, "&|,()[]*")
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *constraintParser) term(depth int) (term, error) {
	switch {
	case p.skip("("):
		group, err := p.expression(depth + 1)
		if err == nil && (!p.skip(")") || group.hasCount()) {
			err = errFeature
		}
		return term{group: group}, err
	case p.skip("["):
		if p.bracketed || depth > 0 {
			return term{}, errFeature
		}
		p.bracketed = true
		return p.brackets()
	}
	id, known := p.features[p.word()]
	if !known {
		return term{}, errFeature
	}
	return term{kind: featureTerm, feature: id}, nil
}

// brackets reads what follows "[": options joined by |, or counts joined by &.
func (p *constraintParser) brackets() (term, error) {
	inner, err := p.expression(1)
	if err != nil {
		return term{}, err
	}
	if !p.skip("]") || strings.HasPrefix(p.rest, "*") {
		return term{}, errFeature
	}
	if inner.hasCount() {
		return term{}, p.addCounts(inner)
	}
	for i, t := range inner {
		if i > 0 && !t.or {
			return term{}, errFeature
		}
		t.or = false
		p.options = append(p.options, expression{t})
	}
	return term{kind: optionTerm}, nil
}

func (p *constraintParser) addCounts(e expression) error {
	if len(e) > maxConstraintCounts {
		return errFeature.WithDetail("a constraint may have at most %d counts", maxConstraintCounts)
	}
	for _, t := range e {
		if t.nodes == 0 || t.or {
			return errFeature
		}
		p.counts = append(p.counts, count{features: expression{t}, nodes: t.nodes})
	}
	return nil
}
