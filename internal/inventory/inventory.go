// Package inventory reads Ansible inventories: hosts, groups, and every definition of their
// variables in order of precedence. It may import config, jinja, lookup and vault.
//
// An Inventory is what the sources say, and is cached until one of them changes. A View adds what
// belongs to one request: variable files, vault passwords and templates, each read only when needed.
package inventory

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

const (
	maxMentions  = 5 * maxRange // of hosts, each counted as often as it is written, and again for every four variables
	maxAncestors = 1000
)

// Inventory is read-only once loaded, and safe for concurrent use.
type Inventory struct {
	// Doubts are what Ansible would warn of and pass over, such as a file that it cannot read. A route
	// must not rest on such an inventory: a host that is missing from it would be left to DNS.
	Doubts []error
	// Notes are warnings that lose nothing.
	Notes []error

	settings *settings
	hosts    map[string]*host
	names    []string
	groups   map[string]*Group
	order    []*Group
	none     membership
	mentions int
	source   string // the path of the file being read
}

type host struct {
	vars   value.Map
	in     *membership
	source string
}

// A Group is read-only outside this package.
type Group struct {
	Name     string
	Hosts    []string // its own, not its children's
	Children []*Group

	vars     value.Map
	parents  []*Group
	priority int
	depth    int
}

// membership is a set of groups, shared by all the hosts that were put in just those.
type membership struct {
	groups []*Group
	next   map[*Group]*membership
}

func (m *membership) with(g *Group) *membership {
	if m.next[g] == nil {
		if m.next == nil {
			m.next = map[*Group]*membership{}
		}
		m.next[g] = &membership{groups: append(slices.Clip(m.groups), g)}
	}
	return m.next[g]
}

// ancestry returns the groups and their ancestors but "all", weakest first.
func (m *membership) ancestry() []*Group {
	found := descend(m.groups, func(g *Group) []*Group { return g.parents })
	named := slices.DeleteFunc(found, func(g *Group) bool { return g.Name == "all" })
	if len(named) > 1 {
		named = slices.DeleteFunc(named, func(g *Group) bool { return g.Name == "ungrouped" })
	}
	slices.SortFunc(named, func(a, b *Group) int {
		return cmp.Or(a.depth-b.depth, a.priority-b.priority, cmp.Compare(a.Name, b.Name))
	})
	return named
}

// descend returns some groups and all that next leads to from them, nearest first, once each.
func descend(start []*Group, next func(*Group) []*Group) []*Group {
	found, seen := slices.Clone(start), map[*Group]bool{}
	for _, g := range start {
		seen[g] = true
	}
	for i := 0; i < len(found); i++ {
		for _, other := range next(found[i]) {
			if !seen[other] {
				found, seen[other] = append(found, other), true
			}
		}
	}
	return found
}

func newInventory(s *settings) *Inventory {
	inv := &Inventory{settings: s, hosts: map[string]*host{}, groups: map[string]*Group{}}
	_ = inv.group("all").addChild(inv.group("ungrouped"), value.Pos{}) // two new groups make no circle
	return inv
}

// Names returns the hosts in the order of their first appearance.
func (inv *Inventory) Names() []string { return inv.names }

// Has reports whether the inventory lists a host of exactly this name.
func (inv *Inventory) Has(name string) bool { return inv.hosts[name] != nil }

// Group returns the group of this name, or nil.
func (inv *Inventory) Group(name string) *Group { return inv.groups[name] }

// GroupsOf returns the sorted names of a host's groups and their ancestors, but "all".
func (inv *Inventory) GroupsOf(name string) []string {
	names := []string{}
	if h := inv.hosts[name]; h != nil {
		for _, g := range h.in.ancestry() {
			names = append(names, g.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Members returns the hosts of g and then those of its descendants, nearest first.
func (g *Group) Members() []string {
	if len(g.Children) == 0 {
		return g.Hosts
	}
	var members orderedSet
	for _, descendant := range descend([]*Group{g}, func(g *Group) []*Group { return g.Children }) {
		members.add(descendant.Hosts...)
	}
	return members.names
}

// Written returns where the inventory's own sources, not counting host_vars and group_vars, set a
// variable of a host or a group.
func (inv *Inventory) Written(owner string, isGroup bool, variable string) (value.Pos, bool) {
	var vars *value.Map
	if g := inv.groups[owner]; isGroup && g != nil {
		vars = &g.vars
	} else if h := inv.hosts[owner]; !isGroup && h != nil {
		vars = &h.vars
	}
	e, ok := vars.Get(variable)
	return e.Pos, ok
}

func (inv *Inventory) doubt(err error) { inv.Doubts = append(inv.Doubts, err) }

func (inv *Inventory) group(name string) *Group {
	name = inv.settings.groupName(name)
	g := inv.groups[name]
	if g == nil {
		g = &Group{Name: name, priority: 1}
		inv.groups[name], inv.order = g, append(inv.order, g)
	}
	return g
}

// addHosts adds to g the hosts that one written name stands for, with their variables.
func (inv *Inventory) addHosts(g *Group, written string, vars []value.Entry, pos value.Pos) error {
	names, port, err := expand(written)
	if err != nil {
		return fault.At(pos, "%q is not a host name: %v", written, err).
			WithHint("write NAME, NAME:PORT, [IPV6]:PORT or a range such as web[01:20]")
	}
	return inv.addNamed(g, names, port, vars, pos)
}

func (inv *Inventory) addNamed(g *Group, names []string, port int, vars []value.Entry, pos value.Pos) error {
	if inv.mentions += len(names) * (1 + len(vars)/4); inv.mentions > maxMentions {
		return fault.At(pos, "the inventory's lines so far stand for more than %d hosts", maxMentions)
	}
	for _, name := range names {
		isNew := !inv.Has(name)
		h := inv.addHost(g, name)
		if isNew && port != 0 { // as in Ansible, only a host's first mention can give it a port this way
			h.vars.Set(value.Entry{Key: "ansible_port", Value: int64(port), Pos: pos})
		}
		if err := inv.setOnHost(name, vars); err != nil {
			return err
		}
	}
	return nil
}

// setOnHost does as Ansible does if there is a group of the host's name by then: the group gets the variables.
func (inv *Inventory) setOnHost(name string, vars []value.Entry) error {
	g := inv.groups[name]
	if g != nil && len(vars) > 0 {
		inv.Notes = append(inv.Notes, fault.At(vars[0].Pos, "%q is a host and a group, so these variables go to the whole group", name))
	}
	for _, e := range vars {
		if g == nil {
			inv.settings.set(&inv.hosts[name].vars, e)
		} else if err := inv.setOnGroup(g, e); err != nil {
			return err
		}
	}
	return nil
}

func (inv *Inventory) addHost(g *Group, name string) *host {
	h := inv.hosts[name]
	if h == nil {
		h = &host{in: &inv.none, source: inv.source}
		inv.hosts[name], inv.names = h, append(inv.names, name)
	}
	if !slices.Contains(h.in.groups, g) {
		h.in, g.Hosts = h.in.with(g), append(g.Hosts, name)
	}
	return h
}

const priorityVariable = "ansible_group_priority"

func (inv *Inventory) setOnGroup(g *Group, e value.Entry) error {
	if e.Key != priorityVariable {
		inv.settings.set(&g.vars, e)
		return nil
	}
	text, _ := value.Text(e.Value)
	priority, err := strconv.Atoi(text)
	if err != nil {
		return fault.At(e.Pos, "%s must be a whole number", priorityVariable)
	}
	g.priority = priority
	return nil
}

func (g *Group) addChild(child *Group, pos value.Pos) error {
	if slices.Contains(child.parents, g) {
		return nil
	}
	ancestors := descend([]*Group{g}, func(g *Group) []*Group { return g.parents })
	if child.Name == "all" || slices.Contains(ancestors, child) {
		return fault.At(pos, "the group %q would contain itself through %q", child.Name, g.Name).
			WithHint("remove one of the entries that make the circle")
	} else if len(ancestors) > maxAncestors {
		return fault.At(pos, "the group %q lies within more than %d others", child.Name, maxAncestors)
	}
	child.parents, g.Children = append(child.parents, g), append(g.Children, child)
	return nil
}

// settle works out what depends on all the sources together.
func (inv *Inventory) settle() error {
	all, ungrouped := inv.groups["all"], inv.groups["ungrouped"]
	for _, g := range inv.order {
		if g != all && len(g.parents) == 0 {
			g.parents, all.Children = []*Group{all}, append(all.Children, g)
		}
	}
	for _, g := range inv.order {
		if g.measure() > maxAncestors {
			return fault.New("the group %q lies within more than %d others", g.Name, maxAncestors)
		}
	}
	grouped := func(name string) bool {
		return slices.ContainsFunc(inv.hosts[name].in.groups, func(g *Group) bool { return g != all && g != ungrouped })
	}
	ungrouped.Hosts = slices.DeleteFunc(ungrouped.Hosts, grouped)
	for _, name := range inv.names {
		if !grouped(name) {
			inv.addHost(ungrouped, name)
		}
	}
	return nil
}

// measure sets and returns the length of the longest chain from "all" down to g.
func (g *Group) measure() int {
	if g.depth == 0 {
		for _, parent := range g.parents {
			g.depth = max(g.depth, parent.measure()+1)
		}
	}
	return g.depth
}
