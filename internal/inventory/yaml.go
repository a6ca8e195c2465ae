package inventory

import (
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

func (inv *Inventory) addYAML(top *value.Map) error {
	if e, ok := top.Get("plugin"); ok {
		if name, isText := e.Value.(string); isText {
			return needsAnsible(e.Pos, "the inventory plugin "+name)
		}
	}
	// Aliases can put one body under a group many times over; reading it once is enough.
	seen := map[yamlVisit]bool{}
	for _, e := range top.Entries() {
		if err := inv.addYAMLGroup(e, seen); err != nil {
			return err
		}
	}
	return nil
}

type yamlVisit struct {
	group *group
	body  *value.Map
}

func (inv *Inventory) addYAMLGroup(definition value.Entry, seen map[yamlVisit]bool) error {
	g := inv.group(definition.Key)
	body, err := asMap(definition)
	if err != nil || seen[yamlVisit{g, body}] {
		return err
	}
	seen[yamlVisit{g, body}] = true
	for _, section := range body.Entries() {
		var add func(value.Entry) error
		switch section.Key {
		case "vars":
			add = g.set
		case "hosts":
			add = func(e value.Entry) error {
				vars, err := asMap(e)
				if err != nil {
					return err
				}
				return inv.addHosts(g, e.Key, vars.Entries(), e.Pos)
			}
		case "children":
			add = func(e value.Entry) error {
				if err := g.addChild(inv.group(e.Key), e.Pos); err != nil {
					return err
				}
				return inv.addYAMLGroup(e, seen)
			}
		default:
			return fault.At(section.Pos, "unknown key %q in the group %q", section.Key, g.name).
				Suggest(section.Key, []string{"hosts", "vars", "children"})
		}
		if name, single := section.Value.(string); single {
			one := new(value.Map)
			one.Set(value.Entry{Key: name, Pos: section.Pos})
			section.Value = one
		}
		members, err := asMap(section)
		if err != nil {
			return err
		}
		for _, e := range members.Entries() {
			if err := add(e); err != nil {
				return err
			}
		}
	}
	return nil
}

func asMap(e value.Entry) (*value.Map, error) {
	m, ok := e.Value.(*value.Map)
	if !ok && e.Value != nil {
		return nil, fault.At(e.Pos, "%q must hold a map", e.Key).
			WithHint(`write its entries as "NAME:" on indented lines, without dashes`)
	}
	return m, nil
}
