package inventory

import (
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// addListing takes in the JSON of an inventory script. A variable that it only repeats keeps its line.
func (inv *Inventory) addListing(listed *value.Map, pos value.Pos) error {
	news := func(known *value.Map, vars any) []value.Entry {
		m, _ := vars.(*value.Map)
		var entries []value.Entry
		for _, e := range m.Entries() {
			if before, has := known.Get(e.Key); !has || value.Repr(before.Value) != value.Repr(e.Value) {
				entries = append(entries, value.Entry{Key: e.Key, Value: placed(e.Value, pos), Pos: pos})
			}
		}
		return entries
	}
	var hosts orderedSet
	for _, e := range listed.Entries() {
		if e.Key == "_meta" {
			continue
		}
		g := inv.group(e.Name())
		members, children, vars, ok := groupParts(e)
		if !ok {
			return fault.At(pos, "the group %q must be a list of hosts, or have lists for hosts and children and a map for vars", g.Name)
		}
		for _, name := range members {
			inv.addHost(g, value.Str(name))
			hosts.add(value.Str(name))
		}
		for _, variable := range news(&g.vars, vars) {
			if err := inv.setOnGroup(g, variable); err != nil {
				return err
			}
		}
		for _, name := range children {
			if err := g.addChild(inv.group(value.Str(name)), pos); err != nil {
				return err
			}
		}
	}
	meta, _ := listed.Value("_meta").(*value.Map)
	hostvars, _ := meta.Value("hostvars").(*value.Map)
	for _, name := range hosts.names {
		if err := inv.setOnHost(name, news(&inv.hosts[name].vars, hostvars.Value(name))); err != nil {
			return err
		}
	}
	return nil
}

func groupParts(e value.Entry) (hosts, children []any, vars any, ok bool) {
	m, isMap := e.Value.(*value.Map)
	if !isMap {
		hosts, ok = value.Items(e.Value)
		return hosts, nil, nil, ok
	}
	hosts, hasHosts := value.Items(m.Value("hosts"))
	children, hasChildren := value.Items(m.Value("children"))
	if byName, isMap := m.Value("children").(*value.Map); isMap {
		hasChildren = true
		for _, child := range byName.Entries() {
			children = append(children, child.Key)
		}
	}
	_, hasVars := m.Value("vars").(*value.Map)
	switch {
	case !hasHosts && m.Value("hosts") != nil, !hasChildren && m.Value("children") != nil, !hasVars && m.Value("vars") != nil:
		return nil, nil, nil, false
	case !hasHosts && !hasChildren && !hasVars: // the short form for one host and its variables
		return []any{e.Key}, nil, m, true
	}
	return hosts, children, m.Value("vars"), true
}

// placed returns v with every key at pos, since lines of a program's output are nowhere to be seen.
func placed(v any, pos value.Pos) any {
	if m, ok := v.(*value.Map); ok {
		for _, e := range m.Entries() {
			m.Set(value.Entry{Key: e.Key, Value: placed(e.Value, pos), Pos: pos})
		}
	}
	items, _ := value.Items(v)
	for _, item := range items {
		placed(item, pos)
	}
	return v
}
