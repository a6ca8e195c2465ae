// Package inventory reads Ansible inventories: hosts, groups, and every definition of their
// variables in order of precedence. It runs nothing. It may import value and the small text packages.
package inventory

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// Inventory is read-only once loaded, and safe for concurrent use.
type Inventory struct {
	hosts    map[string]*host
	names    []string
	groups   map[string]*group
	varsDirs []varsDir
}

type host struct {
	vars   value.Map
	groups []*group
}

type group struct {
	name     string
	vars     value.Map
	parents  []*group
	priority int
	depth    int
}

// A Layer is one step of variable precedence.
type Layer struct {
	Vars *value.Map
	// Sealed names a vault-encrypted file that stands at this step, with unknown contents.
	Sealed string
}

func newInventory() *Inventory {
	inv := &Inventory{hosts: map[string]*host{}, groups: map[string]*group{}}
	inv.group("all")
	inv.group("ungrouped")
	return inv
}

// Names returns the hosts in the order of their first appearance.
func (inv *Inventory) Names() []string { return inv.names }

// Has reports whether the inventory lists a host of exactly this name.
func (inv *Inventory) Has(name string) bool { return inv.hosts[name] != nil }

// Layers returns the variables that apply to name, lowest precedence first. A name that is not
// listed gets those of the group "all", as an unlisted delegate does in Ansible.
func (inv *Inventory) Layers(name string) []Layer {
	h := cmp.Or(inv.hosts[name], new(host))
	all, groups := inv.groups["all"], inv.groupsOf(h)

	layers := []Layer{{Vars: &all.vars}}
	for _, g := range groups {
		layers = append(layers, Layer{Vars: &g.vars})
	}
	for _, dir := range inv.varsDirs {
		layers = append(layers, dir.groups["all"]...)
	}
	for _, dir := range inv.varsDirs {
		for _, g := range groups {
			layers = append(layers, dir.groups[g.name]...)
		}
	}
	layers = append(layers, Layer{Vars: &h.vars})
	for _, dir := range inv.varsDirs {
		layers = append(layers, dir.hosts[name]...)
	}
	return layers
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

// groupsOf returns the groups of h and their ancestors but "all", weakest first.
func (inv *Inventory) groupsOf(h *host) []*group {
	found := slices.Clone(h.groups)
	for i := 0; i < len(found); i++ {
		for _, parent := range found[i].parents {
			if !slices.Contains(found, parent) {
				found = append(found, parent)
			}
		}
	}
	found = slices.DeleteFunc(found, func(g *group) bool { return g.name == "all" })
	slices.SortFunc(found, func(a, b *group) int {
		return cmp.Or(a.depth-b.depth, a.priority-b.priority, cmp.Compare(a.name, b.name))
	})
	return found
}

func (inv *Inventory) group(name string) *group {
	g := inv.groups[name]
	if g == nil {
		g = &group{name: name, priority: 1}
		inv.groups[name] = g
	}
	return g
}

// addHosts adds to g the hosts that one written name stands for, with their variables.
func (inv *Inventory) addHosts(g *group, written string, vars []value.Entry, pos value.Pos) error {
	names, port, err := expand(written)
	if err != nil {
		return fault.At(pos, "%q is not a host name: %v", written, err).
			WithHint("write NAME, NAME:PORT, [IPV6]:PORT or a range such as web[01:20]")
	}
	for _, name := range names {
		h := inv.hosts[name]
		if h == nil {
			h = new(host)
			inv.hosts[name], inv.names = h, append(inv.names, name)
			if port != 0 { // as in Ansible, only a host's first mention can give it a port this way
				h.vars.Set(value.Entry{Key: "ansible_port", Value: int64(port), Pos: pos})
			}
		}
		if g.name != "all" && g.name != "ungrouped" && !slices.Contains(h.groups, g) {
			h.groups = append(h.groups, g)
		}
		for _, e := range vars {
			h.vars.Set(e)
		}
	}
	return nil
}

func (g *group) set(e value.Entry) error {
	if e.Key != "ansible_group_priority" {
		g.vars.Set(e)
		return nil
	}
	text, _ := value.Text(e.Value)
	priority, err := strconv.Atoi(text)
	if err != nil {
		return fault.At(e.Pos, "ansible_group_priority must be a whole number")
	}
	g.priority = priority
	return nil
}

func (g *group) addChild(child *group, pos value.Pos) error {
	if child.name == "all" || g.descendsFrom(child, map[*group]bool{}) {
		return fault.At(pos, "the group %q would contain itself through %q", child.name, g.name).
			WithHint("remove one of the entries that make the circle")
	}
	if !slices.Contains(child.parents, g) {
		child.parents = append(child.parents, g)
	}
	return nil
}

func (g *group) descendsFrom(other *group, seen map[*group]bool) bool {
	if seen[g] {
		return false
	}
	seen[g] = true
	return g == other || slices.ContainsFunc(g.parents, func(p *group) bool { return p.descendsFrom(other, seen) })
}

// settle works out what depends on all the sources together.
func (inv *Inventory) settle() {
	for _, g := range inv.groups {
		g.measure()
	}
	ungrouped := []*group{inv.groups["ungrouped"]}
	for _, h := range inv.hosts {
		if len(h.groups) == 0 {
			h.groups = ungrouped
		}
	}
}

// measure sets and returns the length of the longest chain from "all" down to g.
func (g *group) measure() int {
	if g.depth == 0 && g.name != "all" {
		g.depth = 1
		for _, parent := range g.parents {
			g.depth = max(g.depth, parent.measure()+1)
		}
	}
	return g.depth
}
