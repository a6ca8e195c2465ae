package bridge

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// madeUp are variables that a task has without their being listed.
var madeUp = []string{"hostvars", "environment", "ansible_host", "ansible_user", "ansible_port", "ansible_connection", "ansible_search_path", "ansible_delegated_vars"}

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
				if lazy, ok := leaf.(jinja.Lazy); ok && lazy.OfHosts() {
					return leaf
				}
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

// aboutVariables answers for values.py and variables.py.
func aboutVariables(vars jinja.Vars, env *jinja.Env) answerer {
	return func(topic string, details argspec.Values) (any, error) {
		within, _ := details.Value("variables").(jinja.Vars)
		switch topic {
		case "variables":
			return written(vars, env, 0)
		case "decrypt":
			return env.Decrypt(value.Vaulted(details.Text("text")))
		case "names":
			names, err := within.Names()
			return value.ListOf(names), err
		case "defines", "variable":
			e, found, err := within.Get(details.Text("name"))
			if !found || err != nil || topic == "defines" {
				return found, err
			} else if _, isLazy := e.Value.(jinja.Lazy); isLazy {
				return value.Tuple{e.Value}, nil
			}
			rendered, err := env.Render(e.Value, e.Pos, within)
			if rest, ok := e.Value.(jinja.Vars); ok {
				rendered = partial{rendered, rest}
			}
			return value.Tuple{rendered}, err
		}
		return nil, errNotMine
	}
}
