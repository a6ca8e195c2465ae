package inventory

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// scope is one host's variables, as a template sees them.
type scope struct {
	view *View
	name string
	vars *value.Map // once they are needed
}

func (v *View) scope(name string) *scope {
	if v.scopes[name] == nil {
		v.scopes[name] = &scope{view: v, name: name}
	}
	return v.scopes[name]
}

var magicNames = []string{
	"inventory_hostname", "inventory_hostname_short", "group_names", "groups", "inventory_file", "inventory_dir", "playbook_dir",
	"ansible_config_file",
}

// MagicNames returns the variables that Ansible sets from the inventory.
func MagicNames() []string { return magicNames }

// Magic returns one of them for a host, or nil.
func (v *View) Magic(host, name string) any { return (&scope{view: v, name: host}).magic(name) }

// magic returns a variable that Ansible sets itself, or nil.
func (s *scope) magic(name string) any {
	h, own := s.view.host(s.name)
	switch name {
	case "inventory_hostname":
		return value.Name(own)
	case "inventory_hostname_short":
		if _, err := netip.ParseAddr(own); err != nil {
			own, _, _ = strings.Cut(own, ".")
		}
		return value.Name(own)
	case "group_names":
		return value.Names(s.view.GroupsOf(own))
	case "groups":
		if s.view.members == nil {
			s.view.members = &groupsScope{s.view.Inventory, map[string]any{}}
		}
		return s.view.members
	case "hostvars":
		return hostsScope{s.view}
	case "playbook_dir":
		return value.Name(s.view.playbookDir.Path)
	case "ansible_config_file":
		if path := s.view.cfg.Ansible.File.Path; path != "" {
			return value.Name(path)
		}
	case "inventory_file":
		if h.source != "" {
			return value.Name(h.source)
		}
	case "inventory_dir":
		if h.source != "" {
			return value.Name(filepath.Dir(h.source))
		}
	}
	return nil
}

func (s *scope) load() (err error) {
	if s.vars == nil {
		s.vars, err = s.view.Effective(s.name)
	}
	return err
}

func (s *scope) Get(name string) (value.Entry, bool, error) {
	if v := s.magic(name); v != nil {
		return value.Entry{Key: name, Value: v}, true, nil
	}
	err := s.load()
	e, found := s.vars.Get(name)
	s.view.noteSecrets(e)
	return e, found, err
}

func (s *scope) Names() ([]string, error) {
	var names orderedSet
	err := s.load()
	for _, e := range s.vars.Entries() {
		names.add(e.Name())
	}
	names.add(slices.DeleteFunc(slices.Clone(magicNames), func(name string) bool { return s.magic(name) == nil })...)
	return names.names, err
}

// hostsScope is hostvars.
type hostsScope struct{ view *View }

func (h hostsScope) Get(name string) (value.Entry, bool, error) {
	if !h.view.Has(name) && !IsLocalhost(name) {
		return value.Entry{}, false, nil
	}
	return value.Entry{Key: name, Value: h.view.scope(name)}, true, nil
}

func (h hostsScope) Names() ([]string, error) { return h.view.names, nil }

// groupsScope is groups. It lists a group's members only when they are asked for.
type groupsScope struct {
	inv     *Inventory
	members map[string]any
}

func (g *groupsScope) Get(name string) (value.Entry, bool, error) {
	group := g.inv.groups[name]
	if group != nil && g.members[name] == nil {
		g.members[name] = value.Roster(group.Members())
	}
	return value.Entry{Key: name, Value: g.members[name]}, group != nil, nil
}

// forget drops the lists that depend on a group's own hosts. A nil one has none.
func (g *groupsScope) forget(group *Group) {
	if g != nil {
		for _, above := range descend([]*Group{group}, func(g *Group) []*Group { return g.parents }) {
			delete(g.members, above.Name)
		}
	}
}

func (g *groupsScope) Names() ([]string, error) {
	names := make([]string, len(g.inv.order))
	for i, group := range g.inv.order {
		names[i] = group.Name
	}
	return names, nil
}
