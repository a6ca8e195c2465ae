package resolver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/value"
)

// The sixth guard, swapped-key, needs the host's answer and so is in the pool.

// allowed reports whether allow: or a pinhop_allow of the hosts concerned names a guard.
func (j *job) allowed(guard string, also ...*subject) (bool, error) {
	subjects := slices.Concat(j.allowing, also)
	if j.req.DelegatedBy != "" {
		playHost, err := j.subject(j.req.DelegatedBy, "")
		if err != nil {
			return false, err
		}
		subjects = append(subjects, playHost)
	}
	allowed := slices.Contains(j.cfg.Allow, guard)
	for _, s := range subjects {
		v, err := s.vars.get("pinhop_allow")
		if err != nil {
			return false, err
		}
		for _, name := range strings.FieldsFunc(v.Value, func(r rune) bool { return strings.ContainsRune(", []", r) }) {
			if !slices.Contains(config.Guards(), name) {
				return false, fault.At(v.Source, "pinhop_allow: there is no guard %q", name).Suggest(name, config.Guards())
			}
			allowed = allowed || name == guard
		}
	}
	return allowed, nil
}

// refuse returns what a guard found as an error, or, if the guard is allowed, makes it a warning.
func (j *job) refuse(guard string, finding *fault.Error, also ...*subject) error {
	allowed, err := j.allowed(guard, also...)
	if err != nil {
		return err
	}
	finding.Summary = guard + ": " + finding.Summary
	if allowed {
		j.warn("%s (allowed)", finding.Summary)
		return nil
	}
	return finding.WithHint("%s, or add %s to allow: in pinhop.yaml", finding.Hint, guard)
}

// reading is one line of a guard's evidence.
func (v Var) reading() string { return fmt.Sprintf("%s=%s   %s", v.Name, v.Value, v.Source) }

// address returns the definition of the host's address among vars, which is its name by default.
func (s *subject) address(vars variables) (Var, error) {
	if connection, ok := s.vars.pick("ansible_connection"); ok {
		vars = append(slices.Clone(vars), connection) // decides which spellings count
	}
	v, err := vars.get(hostVars...)
	if err == nil && v.Value == "" {
		v = Var{Name: "ansible_host", Value: s.name, Source: "default", Scope: Listed}
	}
	return v, err
}

func (j *job) guardEmptyDelegate() error {
	name := j.req.Name
	switch {
	case j.req.DelegatedBy == "" && name == "":
		return fault.New("the host name is empty")
	case j.req.DelegatedBy == "":
		return nil
	case name == "":
		return j.refuse("empty-delegate", fault.New("delegate_to is empty, so the task would run on %q itself", j.req.DelegatedBy).
			WithHint("write `default(omit, true)` where no delegation is meant"))
	case strings.ContainsFunc(name, unicode.IsSpace):
		return j.refuse("empty-delegate", fault.New("the delegate %q has stray white space, so it is no host of the inventory", name).
			WithHint("apply `| trim` to it"))
	}
	return nil
}

// guardNearMiss looks for hosts whose name is an outside name's plus or minus a domain. It returns
// those whose address the outside name resolves to, and refuses if there are only others.
func (j *job) guardNearMiss(outside *subject, hosts []Listing) ([]match, error) {
	name := canonical(outside.name)
	if given, _ := outside.vars.pick(hostVars...); isIP(name) || given.Scope == OnTask {
		return nil, nil
	}
	var matches []match
	var near []*subject
	var mine placed
	finding := new(fault.Error)
	for _, h := range hosts {
		if other := canonical(h.Name); isIP(other) || !strings.HasPrefix(name, other+".") && !strings.HasPrefix(other, name+".") {
			continue
		}
		s, err := j.subject(h.Name, "")
		if err != nil {
			return nil, err
		}
		address, err := s.address(s.vars.own())
		if err != nil {
			return nil, err
		}
		if near = append(near, s); len(near) == 1 {
			mine = j.place(Var{Value: outside.name})
			finding.Details = []string{outside.name + " is " + mine.String()}
		}
		theirs := j.place(address)
		if mine.overlaps(theirs) {
			matches = append(matches, match{h.Name, "inventory, as both names resolve to " + mine.addresses[0]})
		}
		finding = finding.WithDetail("%s is %s", h.Name, theirs)
	}
	if len(near) == 0 || len(matches) > 0 {
		return matches, nil
	}
	finding.Summary = fmt.Sprintf("%q is not in the inventory; it looks like %q, but does not resolve to that host's address", outside.name, near[0].name)
	return nil, j.refuse("near-miss", finding.WithHint("write %q, or list the domain under domains: if they are one host", near[0].name),
		append(near, outside)...)
}

func (j *job) guardLocalDelegate(s *subject, connection Var) error {
	if j.route.Connection != "local" || connection.Scope != Shared ||
		j.req.DelegatedBy == "" || s.name == j.req.DelegatedBy || inventory.IsLocalhost(s.name) {
		return nil
	}
	own, set := s.vars.own().pick("ansible_connection")
	if value.ShortName(own.Value) == "local" {
		return nil
	}
	finding := fault.New("the task delegated to %q would run on the controller", s.name).
		WithDetail("connection=local   %s", connection.Source)
	if set {
		finding = finding.WithDetail("%s", own.reading()).WithHint("set ansible_connection=local on the play's host alone")
	} else {
		finding = finding.WithDetail("%q sets no ansible_connection", s.name).
			WithHint("set ansible_connection=ssh on %q, or drop `connection: local`", s.name)
	}
	return j.refuse("local-delegate", finding)
}

func (j *job) guardCapturedDelegate(s *subject, address Var) error {
	if j.req.DelegatedBy == "" || s.name == j.req.DelegatedBy || address.Scope != Shared {
		return nil
	}
	playHost, err := j.subject(j.req.DelegatedBy, "")
	if err != nil {
		return err
	}
	// A template that cannot be rendered for the play's host is not that host's address.
	if theirs, _ := playHost.address(playHost.vars); canonical(theirs.Value) != canonical(address.Value) {
		return nil
	}
	own, err := s.address(s.vars.own())
	if err != nil {
		return err
	}
	if j.samePlace(own, address) {
		return nil
	}
	return j.refuse("captured-delegate",
		fault.New("the task delegated to %q would run on %s, the address of %q", s.name, address.Value, playHost.name).
			WithDetail("%s", address.reading()).WithDetail("%s", own.reading()).
			WithHint("set the address on %q alone", playHost.name))
}

func (j *job) guardTwoAddresses(s *subject) error {
	for _, pair := range [][]string{hostVars, portVars} {
		plain, plainErr := s.vars.get(pair[0])
		old, oldErr := s.vars.get(pair[1])
		if plain.Name == "" || old.Name == "" || plain.Rank < old.Rank {
			continue
		}
		if err := cmp.Or(oldErr, plainErr); err != nil {
			return err
		}
		if plain.Value == "" || canonical(plain.Value) == canonical(old.Value) {
			continue
		}
		err := j.refuse("two-addresses", fault.New("for %q, Ansible would use %s and pass over %s", s.name, old.Name, plain.Name).
			WithDetail("%s", old.reading()).WithDetail("%s", plain.reading()).
			WithHint("write %s in both places", plain.Name))
		if err != nil {
			return err
		}
	}
	return nil
}

// placed is where a written address leads from this machine.
type placed struct {
	addresses []string
	from      string
}

func (j *job) place(address Var) placed {
	host := address.Value
	if checkAddress(address) != nil {
		return placed{}
	}
	if values, err := j.sshConfig(host, new(sshArgs)); err == nil {
		host = values.one("hostname")
	}
	addresses, from, _ := j.lookup(host, false) // a name that does not resolve is placed nowhere
	return placed{addresses, cmp.Or(from, address.Source, "ssh_config")}
}

func (j *job) samePlace(a, b Var) bool {
	return canonical(a.Value) == canonical(b.Value) || j.place(a).overlaps(j.place(b))
}

func (p placed) overlaps(other placed) bool {
	return slices.ContainsFunc(p.addresses, func(a string) bool { return slices.Contains(other.addresses, a) })
}

func (p placed) String() string {
	if len(p.addresses) == 0 {
		return "unknown to hosts files and DNS"
	}
	return strings.Join(p.addresses, ", ") + "   " + p.from
}
