package inventory

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/value"
)

// settings are those of ansible.cfg that change what an inventory says.
type settings struct {
	ignoredEndings, ignoredPatterns []string
	yamlExtensions                  []string
	precedence, plugins             []string
	mergeMaps, plainGroupNames      bool
}

const defaultPrecedence = "all_inventory, groups_inventory, all_plugins_inventory, all_plugins_play, groups_plugins_inventory, groups_plugins_play"

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", \t\n'\"", r) })
}

func readSettings(ansible config.Ansible) (*settings, error) {
	var problem error
	// get returns a list. With choices, it refuses any other item.
	get := func(env, keys, fallback, choices string) []string {
		setting, made := ansible.Lookup(env, keys)
		if !made {
			return commaList(fallback)
		}
		for _, item := range commaList(setting.Value) {
			if choices != "" && !slices.Contains(commaList(choices), item) {
				problem = fault.At(setting.Source, "pinhop does not support %q here", item).Suggest(item, commaList(choices))
			}
		}
		return commaList(setting.Value)
	}
	s := &settings{
		ignoredEndings: get("ANSIBLE_INVENTORY_IGNORE", "defaults.inventory_ignore_extensions inventory.ignore_extensions",
			".pyc, .pyo, .swp, .bak, ~, .rpm, .md, .txt, .rst, .orig, .cfg, .retry", ""),
		ignoredPatterns: get("ANSIBLE_INVENTORY_IGNORE_REGEX", "defaults.inventory_ignore_patterns inventory.ignore_patterns", "", ""),
		yamlExtensions:  get("ANSIBLE_YAML_FILENAME_EXT", "defaults.yaml_valid_extensions", ".yml, .yaml, .json", ""),
		precedence:      get("ANSIBLE_PRECEDENCE", "defaults.precedence", defaultPrecedence, defaultPrecedence),
		plugins:         get("ANSIBLE_INVENTORY_ENABLED", "inventory.enable_plugins", "host_list, script, yaml, ini", ""),
		mergeMaps:       slices.Contains(get("ANSIBLE_HASH_BEHAVIOUR", "defaults.hash_behaviour", "", "replace, merge"), "merge"),
	}
	transform := get("ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "defaults.force_valid_group_names", "", "always, never, ignore, silently")
	s.plainGroupNames = slices.Contains(transform, "always") || slices.Contains(transform, "silently")
	get("ANSIBLE_VARS_ENABLED", "defaults.vars_plugins_enabled", "", "host_group_vars, ansible.builtin.host_group_vars")
	return s, problem
}

// disabled returns an error unless enable_plugins has one of Ansible's own plugins.
func (s *settings) disabled(plugin string, source config.File) error {
	if slices.Contains(s.plugins, plugin) || slices.Contains(s.plugins, "ansible.builtin."+plugin) {
		return nil
	}
	return fault.At(source.Name, "this needs the inventory plugin %s, which enable_plugins leaves out", plugin)
}

// ignores reports whether a name in an inventory folder is passed over.
func (s *settings) ignores(name string) bool {
	return name[0] == '.' || slices.Contains([]string{"group_vars", "host_vars", "vars_plugins"}, name) ||
		slices.ContainsFunc(s.ignoredEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) ||
		slices.ContainsFunc(s.ignoredPatterns, func(text string) bool {
			pattern, err := pyregex.Compile(text, 0)
			if err != nil {
				return false
			}
			found, _ := pattern.MatchString(name) // one that takes too long has not matched
			return found
		})
}

var unfitForVariable = lazyregexp.New(`^[\pN]|[^\pL\pN_]`)

func (s *settings) groupName(name string) string {
	if s.plainGroupNames {
		return unfitForVariable().ReplaceAllString(name, "_")
	}
	return name
}

// set lays a definition over those in vars.
func (s *settings) set(vars *value.Map, e value.Entry) {
	if s.mergeMaps {
		e.Value = value.Merge(vars.Value(e.Key), e.Value)
	}
	vars.Set(e)
}
