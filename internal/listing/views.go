// Package listing sets out an inventory: in ansible-inventory's views, as the story of one variable,
// and beside another inventory. It may import inventory and the packages below that.
package listing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/value"
)

// Views are ansible-inventory's.
type Views struct {
	*inventory.View
	// Export leaves variables with the groups that define them.
	Export bool
	only   map[string]bool // the hosts to list, unless it is nil
}

// internalVars are those that Ansible sets itself, and so leaves out even if an inventory has them.
var internalVars = strings.Fields(`ansible_config_file ansible_diff_mode ansible_facts ansible_forks ansible_inventory_sources
	ansible_limit ansible_playbook_python ansible_run_tags ansible_skip_tags ansible_verbosity ansible_version
	group_names groups hostvars inventory_dir inventory_file inventory_hostname inventory_hostname_short playbook_dir role_names`)

func withoutInternal(vars *value.Map, err error) (*value.Map, error) {
	for _, e := range slices.Backward(vars.Entries()) {
		if name, _ := e.Key.(string); slices.Contains(internalVars, name) {
			vars.Delete(name)
		}
	}
	return vars, err
}

// Limit keeps to the hosts of a pattern, and returns its terms that matched nothing.
func (v *Views) Limit(pattern string) (unmatched []string, err error) {
	hosts, unmatched, err := v.Select(pattern)
	v.only = make(map[string]bool, len(hosts))
	for _, name := range hosts {
		v.only[name] = true
	}
	return unmatched, err
}

// One returns the variables of the one host that a pattern names.
func (v *Views) One(pattern string) (*value.Map, error) {
	hosts, _, err := v.Select(pattern)
	switch {
	case err != nil:
		return nil, err
	case len(hosts) == 0:
		return nil, fault.New("there is no host %q", pattern).DidYouMean(pattern, v.Names())
	case len(hosts) > 1:
		return nil, fault.New("%q names %d hosts, not one", pattern, len(hosts))
	}
	return v.host(hosts[0])
}

func (v *Views) host(name string) (*value.Map, error) {
	if v.Export {
		return withoutInternal(v.Own(name, nil))
	}
	return withoutInternal(v.Effective(name))
}

func (v *Views) hostsOf(g *inventory.Group) []string {
	if g.Name == "all" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.Hosts), func(name string) bool { return v.only != nil && !v.only[name] })
}

// body returns the parts of a group's entry that are not empty.
func (v *Views) body(g *inventory.Group, hosts, children any) (body *value.Map, err error) {
	body, vars := new(value.Map), new(value.Map)
	if v.Export {
		vars, err = withoutInternal(v.Own("", g))
	}
	for name, part := range map[string]any{"hosts": hosts, "children": children, "vars": vars} {
		items, _ := value.Items(part)
		if m, _ := part.(*value.Map); len(items)+m.Len() > 0 {
			body.Put(name, part)
		}
	}
	return body, err
}

// List returns the JSON of --list.
func (v *Views) List() (*value.Map, error) {
	all, hostvars := new(value.Map), new(value.Map)
	seen := map[*inventory.Group]bool{}
	for queue := []*inventory.Group{v.Group("all")}; len(queue) > 0; queue = queue[1:] {
		g, children := queue[0], new(value.List)
		for _, child := range g.Children {
			if children.Items = append(children.Items, child.Name); !seen[child] {
				queue, seen[child] = append(queue, child), true
			}
		}
		if body, err := v.body(g, value.ListOf(v.hostsOf(g)), children); err != nil {
			return nil, err
		} else if body.Len() > 0 {
			all.Put(g.Name, body)
		}
	}
	for _, name := range v.Names() {
		if v.only != nil && !v.only[name] {
			continue
		}
		if vars, err := v.host(name); err != nil {
			return nil, err
		} else if vars.Len() > 0 {
			hostvars.Put(name, vars)
		}
	}
	all.Put("_meta", value.MapOf("hostvars", hostvars))
	return all, nil
}

// Tree returns the YAML of --list, in which a host or a group is written out only where it first comes.
func (v *Views) Tree() (*value.Map, error) {
	seen := map[any]bool{}
	var walk func(g *inventory.Group) (*value.Map, error)
	walk = func(g *inventory.Group) (*value.Map, error) {
		hosts, children := new(value.Map), new(value.Map)
		for _, child := range g.Children {
			if seen[child] {
				children.Put(child.Name, new(value.Map))
				continue
			}
			seen[child] = true
			body, err := walk(child)
			if err != nil {
				return nil, err
			} else if body.Len() > 0 {
				children.Put(child.Name, body)
			}
		}
		for _, name := range v.hostsOf(g) {
			vars, err := new(value.Map), error(nil)
			if !seen[name] {
				vars, err = v.host(name)
			}
			if seen[name] = true; err != nil {
				return nil, err
			}
			hosts.Put(name, vars)
		}
		return v.body(g, hosts, children)
	}
	body, err := walk(v.Group("all"))
	if body.Len() == 0 {
		return body, err
	}
	return value.MapOf("all", body), err
}

// Graph returns the text of --graph. A value in a vault is not shown.
func (v *Views) Graph(name string, withVars bool) (string, error) {
	const maxSize = 256 << 20
	var out strings.Builder
	var problem error
	line := func(depth int, text string) {
		if depth > 0 {
			text = strings.Repeat("  |", depth) + "--" + text
		}
		if out.WriteString(text + "\n"); out.Len() > maxSize {
			problem = fault.New("the graph is larger than %d MiB", maxSize>>20).WithHint("name a group to start from")
		}
	}
	show := func(depth int, load func() (*value.Map, error)) {
		if withVars && problem == nil {
			var vars *value.Map
			vars, problem = load()
			for _, e := range vars.Sorted() {
				line(depth, fmt.Sprintf("{%s = %s}", e.Name(), value.Str(withoutVaults(e.Value))))
			}
		}
	}
	var walk func(g *inventory.Group, depth int)
	walk = func(g *inventory.Group, depth int) {
		line(depth, "@"+g.Name+":")
		for i := 0; i < len(g.Children) && problem == nil; i++ {
			walk(g.Children[i], depth+1)
		}
		for _, name := range v.hostsOf(g) {
			line(depth+1, name)
			show(depth+2, func() (*value.Map, error) { return v.host(name) })
		}
		show(depth+1, func() (*value.Map, error) { return withoutInternal(v.Own("", g)) })
	}
	if v.Group(name) == nil {
		return "", fault.New("there is no group %q", name)
	}
	walk(v.Group(name), 0)
	return out.String(), problem
}

func withoutVaults(v any) any {
	return value.Convert(v, func(leaf any) any {
		if _, vaulted := leaf.(value.Vaulted); vaulted {
			return inventory.Hidden
		}
		return leaf
	})
}
