// Package rules holds an inventory to the rules in a project's rules files.
// It may import finding, inventory, lookup and the packages below those.
//
// It is given variables as they are written, by pinhop's own inventory or by Ansible's, and renders them itself.
package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// The kinds of rule.
const (
	renamed     = "renamed"
	removed     = "removed"
	conflicts   = "conflicts"
	ownsAddress = "owns_address"
)

// shapes holds the fields of each kind of rule.
var shapes = map[string]struct{ required, optional []string }{
	renamed:     {[]string{"old", "new"}, []string{"message"}},
	removed:     {[]string{"name"}, []string{"message", "hosts"}},
	conflicts:   {[]string{"when"}, []string{"message", "hosts"}},
	ownsAddress: {[]string{"variable"}, []string{"message", "hosts", "unless"}},
}

type rule struct {
	kind   string
	at     value.Pos
	fields *value.Map
}

func (r *rule) text(field string) string {
	text, _ := value.Text(r.fields.Value(field))
	return text
}

// Set is the rules of a project. A nil Set has none.
type Set struct {
	rules []*rule
	// Renames are in an order in which a variable that was renamed twice gets its last name.
	Renames []Rename
}

// Rename is a rule of the kind renamed.
type Rename struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// Load reads the rules files that cfg names. It returns nil if they hold no rules.
func Load(cfg *config.Config) (*Set, error) {
	s := new(Set)
	for _, file := range cfg.Rules {
		if err := s.read(file); err != nil {
			return nil, err
		}
	}
	if len(s.rules) == 0 {
		return nil, nil
	}
	return s, s.orderRenames()
}

func (s *Set) read(file config.File) error {
	text, err := textfile.Read(file.Path, file.Name)
	if err != nil {
		return err
	}
	var repeated error
	document, err := value.ParseYAML(text, file.Name, func(twice error) { repeated = twice })
	if err := cmp.Or(err, repeated); err != nil {
		return err
	}
	kinds := slices.Sorted(maps.Keys(shapes))
	sections, _ := document.(*value.Map)
	if sections.Len() == 0 {
		return fault.At(value.Pos{File: file.Name, Line: 1}, "a rules file must be a map from kinds of rule to lists of rules").Suggest("", kinds)
	}
	for _, section := range sections.Entries() {
		items, isList := value.Items(section.Value)
		switch {
		case section.Name() == "version" && value.Str(section.Value) == "1":
		case section.Name() == "version":
			return fault.At(section.Pos, "this pinhop reads version 1 of rules, not %s", value.Str(section.Value)).WithHint("upgrade pinhop")
		case !slices.Contains(kinds, section.Name()):
			return fault.At(section.Pos, "there is no kind of rule %q", section.Name()).Suggest(section.Name(), kinds)
		case !isList && section.Value != nil:
			return fault.At(section.Pos, "%s must be a list of rules", section.Name()).WithHint(`begin each rule with "- "`)
		}
		for _, item := range items {
			r, err := newRule(section, item)
			if err != nil {
				return err
			}
			s.rules = append(s.rules, r)
		}
	}
	return nil
}

func newRule(section value.Entry, written any) (*rule, error) {
	r, shape := &rule{kind: section.Name(), at: section.Pos}, shapes[section.Name()]
	if r.fields, _ = written.(*value.Map); r.fields.Len() == 0 {
		return nil, fault.At(r.at, "each rule under %s must be a map", r.kind).WithHint("it needs the field %q", shape.required[0])
	}
	r.at = r.fields.Entries()[0].Pos
	known := slices.Concat(shape.required, shape.optional)
	for _, e := range r.fields.Entries() {
		if !slices.Contains(known, e.Name()) {
			return nil, fault.At(e.Pos, "a rule under %s has no field %q", r.kind, e.Name()).Suggest(e.Name(), known)
		} else if err := checkField(e); err != nil {
			return nil, err
		}
	}
	for _, field := range shape.required {
		if r.fields.Value(field) == nil {
			return nil, fault.At(r.at, "this rule under %s needs the field %q", r.kind, field)
		}
	}
	return r, nil
}

func checkField(e value.Entry) error {
	text, isText := value.Text(e.Value)
	switch e.Name() {
	case "when", "unless":
		return checkCondition(e)
	case "hosts":
		if terms := value.AsList(e.Value); len(terms) == 0 || slices.ContainsFunc(terms, func(term any) bool { text, _ := value.Text(term); return text == "" }) {
			return fault.At(e.Pos, "hosts must be a pattern, or a list of them")
		} else if slices.ContainsFunc(terms, value.IsTemplate) {
			return fault.At(e.Pos, "hosts cannot be a template").WithHint("put the test into a condition")
		}
	case "message":
		if !isText {
			return fault.At(e.Pos, "message must be text").WithHint("put it in quotes")
		}
	default:
		if !value.IsVariableName(text) {
			return fault.At(e.Pos, "%s must be the name of a variable, not %s", e.Name(), value.Repr(e.Value))
		}
	}
	return nil
}

// checkCondition refuses what would otherwise fail only for the hosts that get as far as that part of it.
func checkCondition(e value.Entry) error {
	parts := value.AsList(e.Value)
	if len(parts) == 0 || slices.ContainsFunc(parts, func(part any) bool { text, _ := value.Text(part); return text == "" }) {
		return fault.At(e.Pos, "%s must be an expression, or a list of them", e.Name()).WithHint("write it without {{ }}, and in quotes if it holds a colon")
	}
	uses, err := jinja.CheckCondition(e.Value, e.Pos)
	for _, use := range uses {
		if use.Kind == "lookup" {
			if _, missing := (lookup.Controller{}).Locate(use.Name); missing != nil {
				err = cmp.Or[error](err, fault.Of(missing).At(e.Pos))
			}
		} else if !use.BuiltIn {
			err = cmp.Or(err, use.Missing(nil))
		}
	}
	return err
}

func (s *Set) orderRenames() error {
	left := slices.DeleteFunc(slices.Clone(s.rules), func(r *rule) bool { return r.kind != renamed })
	others := slices.DeleteFunc(s.rules, func(r *rule) bool { return r.kind == renamed })
	for s.rules = nil; len(left) > 0; {
		i := slices.IndexFunc(left, func(r *rule) bool {
			return !slices.ContainsFunc(left, func(earlier *rule) bool { return earlier.text("new") == r.text("old") })
		})
		if i < 0 {
			return fault.At(left[0].at, "these renames lead in a circle, from %s", left[0].text("old"))
		}
		s.rules, s.Renames = append(s.rules, left[i]), append(s.Renames, Rename{left[i].text("old"), left[i].text("new")})
		left = slices.Delete(left, i, i+1)
	}
	s.rules = append(s.rules, others...)
	return nil
}

// AsksHosts reports whether any rule needs a login.
func (s *Set) AsksHosts() bool {
	return s != nil && slices.ContainsFunc(s.rules, func(r *rule) bool { return r.kind == ownsAddress })
}

// Lend returns the definitions that renames add to some variables: each old one that is alone, under its new name.
func (s *Set) Lend(get func(name string) (value.Entry, bool)) *value.Map {
	lent := new(value.Map)
	if s == nil {
		return lent
	}
	either := func(name string) (value.Entry, bool) {
		if e, ok := lent.Get(name); ok {
			return e, true
		}
		return get(name)
	}
	for _, r := range s.Renames {
		if e, hasOld := either(r.Old); hasOld {
			if _, hasNew := either(r.New); !hasNew {
				e.Key = r.New
				lent.Set(e)
			}
		}
	}
	return lent
}
