package resolver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/value"
)

// fileInventory is the Inventory that pinhop reads by itself.
type fileInventory struct {
	*inventory.Inventory
	untrusted bool
}

func (r *Resolver) files(cfg *config.Config) (*fileInventory, error) {
	inv := new(fileInventory)
	var sources []inventory.Source
	for _, f := range cfg.Inventories {
		sources = append(sources, inventory.Source{Path: f.Path, Name: f.Name})
		inv.untrusted = inv.untrusted || !f.Trusted
	}
	// Projects often keep group_vars beside their playbooks. Like ansible-inventory, take the
	// current folder for the playbooks' folder.
	var playbooks inventory.Source
	if len(sources) > 0 && (inv.untrusted || !cfg.Caller.Wary) {
		playbooks = inventory.Source{Path: cfg.Caller.Dir, Name: "."}
	}
	var err error
	inv.Inventory, err = r.inventories.Get(fmt.Sprintf("%q %q", sources, playbooks), func(read *stamp.Set) (*inventory.Inventory, error) {
		return inventory.Load(sources, playbooks, read)
	})
	return inv, err
}

func (f *fileInventory) Has(_ context.Context, name string) (bool, error) {
	return f.Inventory.Has(name), nil
}

func (f *fileInventory) Vars(_ context.Context, name string) ([]Var, error) {
	if isLocalhost(name) && !f.Inventory.Has(name) {
		i := slices.IndexFunc(f.Names(), isLocalhost)
		if i < 0 {
			return []Var{{Name: "ansible_connection", Value: "local", Source: "default", Scope: Listed}}, nil
		}
		name = f.Names()[i]
	}
	return f.definitions(name, Variables())
}

func (f *fileInventory) Hosts(context.Context) ([]Listing, error) {
	hosts := make([]Listing, len(f.Names()))
	for i, name := range f.Names() {
		vars, _ := f.definitions(name, hostVars) // a host that cannot be read has no known address
		address, _ := vars.pick(hostVars...)
		hosts[i] = Listing{name, address.Value}
	}
	return hosts, nil
}

func (f *fileInventory) definitions(host string, names []string) (variables, error) {
	var vars variables
	for rank, layer := range f.Layers(host) {
		if layer.Sealed != "" {
			return nil, fault.At(layer.Sealed, "this file may set the route of %q, and pinhop cannot open a vault by itself", host).
				WithHint("it works under `pinhop wrap`, where Ansible reads the inventory")
		}
		for _, name := range names {
			e, ok := layer.Vars.Get(name)
			switch {
			case ok && e.Value == nil: // null takes back what weaker layers said
				vars = slices.DeleteFunc(vars, func(v Var) bool { return v.Name == name })
			case ok:
				v := Var{Name: name, Source: e.Pos.String(), Scope: Listed, Rank: rank, Untrusted: f.untrusted}
				v.Value, v.Problem = asText(e.Value, name == "pinhop_allow")
				vars = append(vars, v)
			}
		}
	}
	return vars, nil
}

func asText(v any, mayBeList bool) (text, problem string) {
	if list, ok := v.([]any); ok && mayBeList {
		items := make([]string, len(list))
		for i, item := range list {
			if items[i], problem = asText(item, false); problem != "" {
				return "", problem
			}
		}
		return strings.Join(items, ","), ""
	}
	if _, ok := v.(value.Vaulted); ok {
		return "", "a vault-encrypted value can be read only under `pinhop wrap`"
	}
	if value.IsTemplate(v) {
		return "", "a template can be rendered only under `pinhop wrap`"
	}
	if text, ok := value.Text(v); ok {
		return text, ""
	}
	return "", "expected text or a number, not a list or a map"
}
