package lookup

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	plugins["config"] = plugin{outside: true, run: eachTerm(configured), options: []argspec.Option{
		{Name: "on_missing", Default: "error", Choices: []any{"error", "warn", "skip"}},
		{Name: "plugin_type"}, {Name: "plugin_name"}, {Name: "show_origin", Type: argspec.Bool},
	}}
}

func configured(c *call, name string) ([]any, error) {
	owner := c.args.Text("plugin_type") + " " + strings.TrimPrefix(c.args.Text("plugin_name"), "ansible.builtin.")
	table := settings[strings.TrimSpace(owner)]
	if c.args.Has("plugin_type") != c.args.Has("plugin_name") {
		return nil, c.failf("plugin_type and plugin_name go together")
	} else if table == nil {
		return nil, c.lacks(c.failf("pinhop does not know the settings of the plugin %q", owner).Suggest(owner, slices.Sorted(maps.Keys(settings))[1:]))
	}
	s, known := table[name]
	if !known {
		// Whether Ansible has it cannot be told, so it is never passed over in silence.
		unknown := c.failf("pinhop does not know the setting %q", name).DidYouMean(name, slices.Sorted(maps.Keys(table)))
		if c.args.Text("on_missing") == "error" || c.hasAnsibles(c.name) {
			return nil, c.lacks(unknown)
		}
		c.warn(unknown)
		return nil, nil
	}
	v, origin, err := c.resolve(s)
	if file := c.Config.Ansible.File.Path; name == "CONFIG_FILE" && file != "" {
		v = file
	}
	if c.args.Flag("show_origin") {
		v = value.ListOf([]any{v, origin})
	}
	return []any{v}, err
}

// resolve returns a setting's value, and says where that comes from.
func (c *call) resolve(s setting) (v any, origin string, _ error) {
	v, variable, err := c.variable(strings.Fields(s.variables)...)
	made, found := c.Config.Ansible.Lookup(s.env, s.keys)
	switch name, inEnv := strings.CutPrefix(made.Source, "$"); {
	case err != nil:
		return nil, "", err
	case v != nil:
		origin, made = "var: "+variable, config.Setting{}
	case found && inEnv:
		v, origin = made.Value, "env: "+name
	case found:
		v, origin = made.Value, c.Config.Ansible.File.Path
	case s.fallback == nil:
		return nil, "default", nil
	default:
		v, origin = s.fallback, "default"
		if text, ok := v.(string); ok {
			home, _ := c.Config.Ansible.Lookup("ANSIBLE_HOME", "defaults.home")
			v = strings.ReplaceAll(text, ansibleHome, c.Config.Ansible.Absolute(home, cmp.Or(home.Value, "~/.ansible")))
		}
	}

	var parts []string
	switch text := value.Str(v); s.kind {
	case argspec.Bool:
		truth, _ := value.Bool(text) // any other word is false
		return truth, origin, nil
	case argspec.Path:
		return c.Config.Ansible.Absolute(made, text), origin, nil
	case searchPath:
		parts = filepath.SplitList(text)
	case argspec.List, pathList:
		if _, isList := value.Items(v); isList {
			return v, origin, nil
		}
		parts = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	default:
		converted, ok := s.kind.Convert(v)
		if !ok {
			return nil, "", c.failf("%s: the value is not of the type %s", cmp.Or(made.Source, variable), s.kind)
		}
		return converted, origin, nil
	}
	for i, part := range parts {
		if parts[i] = strings.TrimSpace(part); s.kind != argspec.List {
			parts[i] = c.Config.Ansible.Absolute(made, parts[i])
		}
	}
	return value.ListOf(parts), origin, nil
}
