package inventory

import (
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

func (inv *Inventory) addYAML(top *value.Map) error {
	for _, e := range top.Entries() {
		if err := inv.addYAMLGroup(e, nil); err != nil {
			return err
		}
	}
	return nil
}

func (inv *Inventory) addYAMLGroup(definition value.Entry, parent *Group) error {
	body, err := asMap(definition)
	if err != nil && parent == nil {
		inv.doubt(err)
		return nil
	} else if err != nil {
		return err
	}
	g := inv.group(definition.Name())
	for _, section := range body.Entries() {
		var add func(value.Entry) error
		switch section.Key {
		case "vars":
			add = func(e value.Entry) error { return inv.setOnGroup(g, e) }
		case "hosts":
			add = func(e value.Entry) error {
				vars, err := asMap(e)
				if err != nil {
					return err
				}
				return inv.addHosts(g, e.Name(), vars.Entries(), e.Pos)
			}
		case "children":
			add = func(e value.Entry) error { return inv.addYAMLGroup(e, g) }
		default:
			inv.doubt(fault.At(section.Pos, "unknown key %q in the group %q", section.Name(), g.Name).
				Suggest(section.Name(), []string{"hosts", "vars", "children"}))
			continue
		}
		if name, single := section.Value.(string); single {
			one := new(value.Map)
			one.Set(value.Entry{Key: name, Pos: section.Pos})
			section.Value = one
		}
		members, err := asMap(section)
		for i := 0; i < members.Len() && err == nil; i++ {
			err = add(members.Entries()[i])
		}
		if err != nil {
			return err
		}
	}
	if parent == nil {
		return nil
	}
	return parent.addChild(g, definition.Pos)
}

func asMap(e value.Entry) (*value.Map, error) {
	m, ok := e.Value.(*value.Map)
	if !ok && !isNothing(e.Value) {
		return nil, fault.At(e.Pos, "%q must hold a map", e.Name()).
			WithHint(`write its entries as "NAME:" on indented lines, without dashes`)
	}
	return m, nil
}

// isNothing reports whether Python takes v for false, and so Ansible for an empty map.
func isNothing(v any) bool {
	items, isList := value.Items(v)
	return v == nil || v == "" || value.Equal(v, false) || isList && len(items) == 0
}
