package cluster

import (
	"bytes"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A pool that has this many owners, or bytes of encoded terms, starts again. Jobs keep what they were given.
const (
	maxPooledOwners = 16 << 10
	maxPooledBytes  = 1 << 20
)

// Lender returns the specification that another state in this process has for a job, or nil. An equal
// one is then kept once for both. What it returns changes nothing but the memory that a state takes.
type Lender func(job uint64) *Spec

// pool makes jobs share the values that they have alike. Each is equal to the one asked for, so
// nothing that follows from the log depends on what the pool remembers.
type pool struct {
	lender Lender
	owners map[api.Owner]*api.Owner
	// terms are filed under their encoding.
	terms      map[string]*Terms
	termsBytes int

	lastSpec            *Spec
	lastScript, lastEnv events.PayloadRef

	// These are scratch.
	wanted              Terms
	texts, key, lentKey []byte
}

func newPool(lender Lender) *pool {
	return &pool{lender: lender, owners: map[api.Owner]*api.Owner{}, terms: map[string]*Terms{}}
}

func (p *pool) owner(owner *api.Owner) *api.Owner {
	kept := p.owners[*owner]
	if kept == nil {
		if len(p.owners) >= maxPooledOwners {
			clear(p.owners)
		}
		kept = new(*owner)
		p.owners[*owner] = kept
	}
	return kept
}

// sharePayloads spares a job its own copy of a hash that the one before it has.
func (p *pool) sharePayloads(job *Job) {
	if job.Script != p.lastScript {
		p.lastScript = job.Script
	}
	if job.Env != p.lastEnv {
		p.lastEnv = job.Env
	}
	job.Script, job.Env = p.lastScript, p.lastEnv
}

// spec returns the fold's form of a job's specification. It keeps no pointer to whole.
func (p *pool) spec(job uint64, whole *api.JobSpec) *Spec {
	p.wanted = *whole
	p.wanted.Dependencies = nil
	p.texts = takeTexts(p.texts[:0], &p.wanted)
	p.key, _ = p.wanted.MarshalMsg(p.key[:0]) // Generated types always encode.
	terms := p.terms[string(p.key)]
	fits := func(spec *Spec) bool {
		return spec != nil && spec.texts == string(p.texts) && sameDependencies(spec.Dependencies, whole.Dependencies) &&
			(spec.Terms == terms || p.areWanted(spec.Terms))
	}
	if p.lender != nil {
		if lent := p.lender(job); fits(lent) {
			return lent
		}
	}
	if !fits(p.lastSpec) {
		if terms == nil {
			terms = p.keepWanted()
		}
		p.lastSpec = &Spec{Terms: terms, Dependencies: whole.Dependencies, texts: string(p.texts)}
		p.lastSpec.Name, _ = cutText(p.lastSpec.texts)
	}
	return p.lastSpec
}

func (p *pool) areWanted(terms *Terms) bool {
	p.lentKey, _ = terms.MarshalMsg(p.lentKey[:0])
	return bytes.Equal(p.lentKey, p.key)
}

func (p *pool) keepWanted() *Terms {
	if p.termsBytes += len(p.key); p.termsBytes > maxPooledBytes {
		clear(p.terms)
		p.termsBytes = len(p.key)
	}
	terms := new(p.wanted)
	p.terms[string(p.key)] = terms
	return terms
}
