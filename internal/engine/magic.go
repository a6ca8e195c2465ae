package engine

import (
	"cmp"
	"slices"

	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// magicNames are the variables that Ansible sets itself, but for hostvars and vars, which hold all others.
var magicNames = append([]string{
	"ansible_facts", "ansible_check_mode", "ansible_diff_mode", "ansible_forks", "ansible_inventory_sources", "ansible_limit",
	"ansible_playbook_python", "ansible_run_tags", "ansible_skip_tags", "ansible_verbosity", "ansible_version",
	"ansible_play_name", "ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "play_hosts",
	"ansible_play_role_names", "role_names", "ansible_dependent_role_names", "ansible_role_names", "ansible_search_path",
	"role_name", "role_path", "ansible_role_name", "ansible_collection_name", "ansible_parent_role_names", "ansible_parent_role_paths",
}, inventory.MagicNames()...)

// magic returns a variable that Ansible sets itself, or nil.
func (s *scope) magic(name string) any {
	switch name {
	case "hostvars":
		return hostvars{s.hosts}
	case "groups", "ansible_config_file":
		return s.hosts.magic("", name)
	case "playbook_dir":
		if s.play != nil {
			return value.Name(s.play.Root.Dir)
		}
		return s.hosts.magic("", name)
	case "ansible_check_mode":
		return s.Check
	case "ansible_diff_mode":
		return s.Diff
	case "ansible_forks":
		return int64(s.Forks)
	case "ansible_verbosity":
		return int64(s.Verbosity)
	case "ansible_run_tags":
		return value.Names(s.Tags)
	case "ansible_skip_tags":
		return value.Names(s.SkipTags)
	case "ansible_playbook_python":
		return value.Name(s.bridge.Python())
	case "ansible_version": // the one whose values pinhop gives
		return value.MapOf("string", "2.20.0", "full", "2.20.0", "major", int64(2), "minor", int64(20), "revision", int64(0))
	case "ansible_inventory_sources":
		var sources []string
		for _, source := range s.cfg.Inventories {
			sources = append(sources, cmp.Or(source.Path, source.Name))
		}
		return value.Names(sources)
	case "ansible_limit":
		if s.Limit != "" {
			return value.Name(s.Limit)
		}
	}
	if v := s.magicOfHost(name); v != nil || s.task == nil {
		return v
	}
	return s.magicOfTask(name)
}

func (s *scope) magicOfHost(name string) any {
	switch {
	case s.host == nil:
	case name == "inventory_hostname" && s.playHost != nil:
		return value.Name(s.playHost.name)
	case name == "inventory_hostname":
		return value.Name(s.host.name)
	case name == "ansible_facts":
		if _, replaced := (layer{vars: s.host.set, mu: &s.host.mu}).get(name); !replaced {
			return factsOf{s}
		}
	case name == "group_names" && s.host.regrouped != "":
		return lookup.StandIn("the groups from " + s.host.regrouped)
	case name == "inventory_hostname_short", name == "group_names", name == "inventory_file", name == "inventory_dir":
		return s.hosts.magic(s.host.name, name)
	}
	return nil
}

func (s *scope) magicOfTask(name string) any {
	p, role := s.play, s.task.Role
	switch name {
	case "vars":
		return s
	case "ansible_search_path":
		return value.Names(s.task.SearchPath())
	case "ansible_play_name":
		return value.Name(p.name)
	case "ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts":
		return p.hostList(name)
	case "ansible_play_role_names", "role_names", "ansible_dependent_role_names", "ansible_role_names":
		var own, dependent []string
		var descend func(*playbook.Role)
		descend = func(role *playbook.Role) {
			for _, dependency := range role.Dependencies {
				if descend(dependency); !slices.Contains(dependent, dependency.FullName()) {
					dependent = append(dependent, dependency.FullName())
				}
			}
		}
		for _, role := range p.public.Load().roles {
			own = append(own, role.FullName())
			descend(role)
		}
		switch name {
		case "ansible_dependent_role_names":
			return value.Names(dependent)
		case "ansible_role_names":
			return value.Names(slices.Compact(slices.Sorted(slices.Values(append(own, dependent...)))))
		}
		return value.Names(own)
	}
	if role == nil {
		return nil
	}
	switch name {
	case "role_name":
		return value.Name(role.Name)
	case "ansible_role_name":
		return value.Name(role.FullName())
	case "role_path":
		return value.Name(role.Dir)
	case "ansible_collection_name":
		if role.Collection != "" {
			return value.Name(role.Collection)
		}
	case "ansible_parent_role_names", "ansible_parent_role_paths":
		var parents []string
		for ; role.Parent != nil; role = role.Parent {
			if role.Included && name == "ansible_parent_role_names" {
				parents = append(parents, role.Parent.FullName())
			} else if role.Included {
				parents = append(parents, role.Parent.Dir)
			}
		}
		if parents != nil {
			return value.Names(parents)
		}
	}
	return nil
}

// hostvars is the variable of that name. A host's variables are read only when a template asks for one.
type hostvars struct{ *directory }

func (v hostvars) Get(name string) (value.Entry, bool, error) {
	if !v.has(name) && !inventory.IsLocalhost(name) {
		return value.Entry{}, false, nil
	}
	return value.Entry{Key: name, Value: v.host(name).scope}, true, nil
}

func (v hostvars) Names() ([]string, error) { return v.names(), nil }

// OfHosts is as in jinja.Lazy.
func (hostvars) OfHosts() bool { return true }
