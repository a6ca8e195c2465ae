package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// Inventory is what rules are held against.
type Inventory interface {
	// Variable returns a host's strongest definition in the inventory or the extra variables, as it is
	// written and before any rename; or else one of inventory.MagicNames, which has no place.
	Variable(host, name string) (e value.Entry, set bool, err error)
	// Select returns the hosts of a pattern.
	Select(pattern string) ([]string, error)
}

// subject is one host's variables after the renames, as a jinja.Vars.
type subject struct {
	*hearing
	name string
	lent *value.Map
	err  error
}

func (h *hearing) subject(name string) *subject {
	if h.subjects[name] == nil {
		s := &subject{hearing: h, name: name}
		s.lent, h.subjects[name] = h.set.Lend(s.written), s
	}
	return h.subjects[name]
}

// written returns a definition before the renames.
func (s *subject) written(name string) (value.Entry, bool) {
	e, set, err := s.inv.Variable(s.name, name)
	s.err, e.Key = cmp.Or(s.err, err), name
	return e, set
}

func (s *subject) definition(name string) (value.Entry, bool) {
	if e, ok := s.lent.Get(name); ok {
		return e, true
	}
	return s.written(name)
}

func (s *subject) Get(name string) (value.Entry, bool, error) {
	if name == "hostvars" {
		return value.Entry{Key: name, Value: hostvars{s.hearing}}, true, nil
	}
	e, set := s.definition(name)
	if set && e.Pos.File != "" && !slices.ContainsFunc(s.read, func(r reading) bool { return r.of == s && r.Key == name }) {
		s.read = append(s.read, reading{e, s})
	}
	s.sawSecret = s.sawSecret || set && s.isSecret(e)
	return e, set, s.err
}

func (s *subject) isListed() bool {
	listed, err := s.chosen("all")
	s.err = cmp.Or(s.err, err)
	return listed[s.name]
}

func (s *subject) Names() ([]string, error) {
	return nil, errors.New("a rule cannot list a host's variables")
}

type hostvars struct{ *hearing }

func (v hostvars) Get(name string) (value.Entry, bool, error) {
	listed, err := v.chosen("all")
	if !listed[name] && !inventory.IsLocalhost(name) {
		return value.Entry{}, false, err
	}
	return value.Entry{Key: name, Value: v.subject(name)}, true, nil
}

func (v hostvars) Names() ([]string, error) { return v.inv.Select("all") }

// reading is a definition that a rule has read.
type reading struct {
	value.Entry
	of *subject
}

// rendered returns the value, and whether a secret or a lookup went into it.
func (r reading) rendered() (v any, secret bool, err error) {
	h := r.of.hearing
	defer func(read []reading) { h.read = read }(h.read)
	h.read, h.sawSecret = nil, h.isSecret(r.Entry)
	v, err = h.env.Render(r.Value, r.Pos, r.of)
	return v, h.sawSecret, err
}

// show returns a line of evidence for a finding on a host.
func (r reading) show(host *subject) string {
	const longest = 200
	name, text := r.Name(), value.Str(r.Value)
	if r.of != host {
		name = fmt.Sprintf("hostvars[%q].%s", r.of.name, name)
	}
	if v, secret, err := r.rendered(); r.of.isSecret(r.Entry) {
		text = inventory.Hidden
	} else if err == nil && !secret {
		text = value.Str(v)
	}
	if len([]rune(text)) > longest {
		text = string([]rune(text)[:longest]) + "…"
	}
	return fmt.Sprintf("%s=%s   %s", name, text, r.Pos)
}

// premature returns a definition, among those that were read, that needs what only a run can give: a fact, or a play's variable.
func premature(read []reading) (reading, bool) {
	for _, r := range read {
		if _, _, err := r.rendered(); jinja.IsUndefined(err) {
			return r, true
		}
	}
	return reading{}, false
}

func (h *hearing) isSecret(e value.Entry) bool {
	if _, known := h.sealed[e.Pos.File]; !known {
		h.sealed[e.Pos.File] = inventory.IsSealed(h.dir, e.Pos.File)
	}
	return h.sealed[e.Pos.File] || inventory.HoldsSecret(e)
}
