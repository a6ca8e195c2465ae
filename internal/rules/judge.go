package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// Memory keeps one run from giving a warning, or asking a host a question, twice. Its zero value is empty.
type Memory struct{ warned, owned sync.Map }

// Trial is all that it takes to hold hosts to rules.
type Trial struct {
	Inventory Inventory
	Env       *jinja.Env
	Dir       string // where the names of files start from
	Memory    *Memory
	// Ask runs a shell command on a host, and returns its output. Without it, hosts are left unasked.
	Ask func(host, command string) (string, error)
}

// ErrLater is for Trial.Ask to say, without a warning, that the way to a host is not known yet.
var ErrLater = errors.New("the way to it is not known yet")

// hearing is one call of Judge.
type hearing struct {
	set      *Set
	inv      Inventory
	env      *jinja.Env
	dir      string
	memory   *Memory
	findings *finding.List

	subjects map[string]*subject
	patterns map[string]map[string]bool
	sealed   map[string]bool
	claims   []*claim
	// These are of the evaluation under way.
	read      []reading
	sawSecret bool
}

// Judge adds what is wrong with some hosts to findings. It returns those that could not be asked for their addresses.
func (s *Set) Judge(t Trial, hosts []string, findings *finding.List) (unasked []string, err error) {
	if s == nil {
		return nil, nil
	}
	env := *t.Env
	h := &hearing{
		set: s, inv: t.Inventory, env: &env, dir: t.Dir, memory: t.Memory, findings: findings,
		subjects: map[string]*subject{}, patterns: map[string]map[string]bool{}, sealed: map[string]bool{},
	}
	env.Lookup = func(name string, terms []any, options *value.Map, vars jinja.Vars) ([]any, error) {
		h.sawSecret = true
		items, err := t.Env.Lookup(name, terms, options, vars)
		if _, early := jinja.Awaited(fmt.Sprint(err)); early {
			err = jinja.Undefined(err.Error())
		}
		return items, err
	}
	for _, r := range s.rules {
		within, err := h.within(r)
		if err != nil {
			return nil, err
		}
		for _, name := range hosts {
			if within == nil || within[name] {
				host := h.subject(name)
				if host.hold(r); host.err != nil {
					return nil, host.err
				}
			}
		}
	}
	return h.verify(t.Ask), nil
}

// within returns the hosts of a rule's pattern, or nil if it has none.
func (h *hearing) within(r *rule) (map[string]bool, error) {
	e, given := r.fields.Get("hosts")
	if !given {
		return nil, nil
	}
	var terms []string
	for _, pattern := range value.Strs(value.AsList(e.Value)) {
		terms = append(terms, inventory.Terms(pattern)...)
	}
	for _, term := range terms {
		h.checkSpelling(r, strings.TrimLeft(term, "!&"))
	}
	hosts, err := h.chosen(strings.Join(terms, ",") + ",")
	if err != nil {
		return nil, fault.Of(err).At(e.Pos)
	}
	return hosts, nil
}

// checkSpelling warns of a group that is missing only if another is named much like it: one rules file serves many inventories.
func (h *hearing) checkSpelling(r *rule, term string) {
	groups, _, _ := h.inv.Variable("localhost", "groups") // trouble shows with the hosts
	var names []string
	if lazy, ok := groups.Value.(jinja.Vars); ok {
		names, _ = lazy.Names()
	} else if m, ok := groups.Value.(*value.Map); ok {
		for _, e := range m.Entries() {
			names = append(names, e.Name())
		}
	}
	near := slices.IndexFunc(names, func(name string) bool { return fault.Slips(strings.ToLower(term), strings.ToLower(name)) <= 1 })
	if hosts, err := h.chosen(term + ","); near >= 0 && len(hosts) == 0 && err == nil && !slices.Contains(names, term) {
		h.add(r, nil, finding.Warning, fmt.Sprintf("the rule is for the hosts %q, and there are none", term), fmt.Sprintf("did you mean %q?", names[near]))
	}
}

func (h *hearing) chosen(pattern string) (map[string]bool, error) {
	if h.patterns[pattern] == nil {
		names, err := h.inv.Select(pattern)
		if err != nil {
			return nil, err
		}
		h.patterns[pattern] = map[string]bool{}
		for _, name := range names {
			h.patterns[pattern][name] = true
		}
	}
	return h.patterns[pattern], nil
}

// add notes a finding. Its host may be nil.
func (h *hearing) add(r *rule, host *subject, severity finding.Severity, message, hint string, evidence ...string) {
	var hosts []string
	if host != nil {
		hosts = []string{host.name}
	}
	if _, told := h.memory.warned.LoadOrStore(fmt.Sprint(r.at, message, hosts), true); !told || severity == finding.Error {
		h.findings.Add(finding.Finding{Severity: severity, Kind: r.kind, Message: message, Source: r.at.String(), Hint: hint}, evidence, hosts...)
	}
}

func (s *subject) evidence(read ...reading) (lines []string) {
	for _, r := range read {
		lines = append(lines, r.show(s))
	}
	return lines
}

func (s *subject) hold(r *rule) {
	message := strings.TrimSpace(r.text("message"))
	switch r.kind {
	case renamed:
		s.holdRename(r, message)
	case removed:
		if e, set := s.written(r.text("name")); set {
			s.add(r, s, finding.Error, strings.TrimSuffix(e.Name()+" is no longer a setting: "+message, ": "), "take it out", s.evidence(reading{e, s})...)
		}
	case conflicts:
		if holds, _ := s.holds(r, "when"); holds {
			s.add(r, s, finding.Error, cmp.Or(message, "these settings do not go together"), "", s.evidence(s.read...)...)
		}
	case ownsAddress:
		if e, set := s.definition(r.text("variable")); set && s.isListed() {
			if excused, known := s.holds(r, "unless"); known && !excused {
				s.claim(r, reading{e, s})
			}
		}
	}
}

func (s *subject) holdRename(r *rule, hint string) {
	oldName, newName := r.text("old"), r.text("new")
	oldEntry, hasOld := s.definition(oldName)
	newEntry, _ := s.definition(newName)
	_, isLent := s.lent.Get(newName)
	before, after := reading{oldEntry, s}, reading{newEntry, s}
	same := value.Equal(before.Value, after.Value)
	refersTo := func(r reading, name string) bool {
		return strings.ReplaceAll(value.Str(r.Value), " ", "") == "{{"+name+"}}"
	}
	switch {
	case !hasOld:
	case isLent && same:
		s.add(r, s, finding.Warning, fmt.Sprintf("%s is now called %s, and is used as that", oldName, newName), cmp.Or(hint, "rename it"), s.evidence(before)...)
	case same, refersTo(before, newName), refersTo(after, oldName):
	default:
		oldValue, _, oldErr := before.rendered()
		newValue, _, newErr := after.rendered()
		if oldErr != nil || newErr != nil {
			s.cannotJudge(r, []reading{before, after}, cmp.Or(oldErr, newErr))
		} else if !value.Equal(oldValue, newValue) && value.Str(oldValue) != value.Str(newValue) {
			s.add(r, s, finding.Error, fmt.Sprintf("%s is now called %s, and the two are set to different values", oldName, newName),
				cmp.Or(hint, "keep only "+newName), s.evidence(before, after)...)
		}
	}
}

// holds evaluates a condition, which is false if the rule has none, and leaves what it has read in s.read.
func (s *subject) holds(r *rule, field string) (holds, known bool) {
	e, given := r.fields.Get(field)
	s.read, s.sawSecret, holds = nil, false, given
	var err error
	for _, part := range value.AsList(e.Value) {
		if holds, err = s.env.Holds(part, e.Pos, s); !holds || err != nil {
			break
		}
	}
	secret := s.sawSecret
	if _, early := premature(s.read); early || err != nil { // default() and `is defined` would hide the first
		s.sawSecret = secret
		s.cannotJudge(r, s.read, err)
		return false, false
	}
	return holds, true
}

// cannotJudge tells of a rule that gave no answer. That is an error, unless the answer has to wait for the run.
func (s *subject) cannotJudge(r *rule, read []reading, why error) {
	secret := s.sawSecret
	if !s.isListed() { // a rule cannot be expected to provide for the implicit localhost
		return
	} else if early, ok := premature(read); ok {
		s.add(r, s, finding.Warning, "the rule cannot be held, since "+early.Name()+" has a value only during a run",
			"rules see the inventory and the extra variables, and no facts", s.evidence(early)...)
		return
	}
	evidence, hint := s.evidence(read...), fault.Of(why).Hint
	if jinja.IsUndefined(why) {
		hint = "give a variable that a host may lack a `| default(…)`"
	}
	if !secret && !slices.ContainsFunc(read, func(r reading) bool { _, secret, _ := r.rendered(); return secret }) { // it may quote a value
		evidence = append([]string{fault.FirstLine(why)}, evidence...)
	}
	s.add(r, s, finding.Error, "the rule cannot be evaluated", hint, evidence...)
}
