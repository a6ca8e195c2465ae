package bridge

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// madeUp are variables that a task has without their being listed.
var madeUp = []string{"ansible_host", "ansible_user", "ansible_port", "ansible_connection", "ansible_search_path", "ansible_delegated_vars"}

// written returns variables as Ansible holds them: not rendered, and so with no lookup in them run. Vaults are open,
// and a variable with one that cannot be opened is left out.
func written(vars jinja.Vars, env *jinja.Env, depth int) (*value.Map, error) {
	names, err := vars.Names()
	if depth == 0 {
		names = append(names, madeUp...)
	}
	all := new(value.Map)
	for i := 0; i < len(names) && err == nil; i++ {
		var e value.Entry
		var found bool
		if e, found, err = vars.Get(names[i]); !found {
			continue
		}
		converted := value.Convert(e.Value, func(leaf any) any {
			switch leaf := leaf.(type) {
			case jinja.Vars:
				inner, innerErr := written(leaf, env, depth+1)
				found = found && innerErr == nil
				return inner
			case value.Vaulted:
				text, vaultErr := env.Decrypt(leaf)
				found = found && vaultErr == nil
				return value.Unsafe(text)
			}
			return leaf
		})
		if found {
			all.Put(names[i], converted)
		}
	}
	return all, err
}

// aboutVariables answers for variables.py. A path leads from a task's variables through hostvars.
func aboutVariables(vars jinja.Vars, env *jinja.Env) answerer {
	return func(topic string, details argspec.Values) (any, error) {
		if topic == "variables" {
			return written(vars, env, 0)
		} else if topic != "variable" && topic != "names" {
			return nil, errNotMine
		}
		path, within := details.Texts("path"), vars
		for depth, name := range path {
			e, found, err := within.Get(name)
			inner, isLazy := e.Value.(jinja.Vars)
			switch {
			case !found || err != nil:
				return nil, err
			case isLazy && depth < 2:
				within = inner
			default:
				rendered, err := env.Render(e.Value, e.Pos, within)
				return value.MapOf("value", rendered), err
			}
		}
		if topic == "variable" {
			return new(value.Map), nil
		}
		names, err := within.Names()
		return value.ListOf(names), err
	}
}
