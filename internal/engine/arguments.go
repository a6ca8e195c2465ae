package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// arguments returns the task's module, and what it is given: its own arguments over module_defaults.
func (a *attempt) arguments() (m *modules.Module, args *value.Map, err error) {
	s, t := a.k.scope, a.task
	if m = t.Module; m == nil {
		action, err := s.render(value.Entry{Value: t.Action, Pos: t.At})
		if err != nil {
			return nil, nil, err
		} else if m, _, err = a.loader.Resolve(t, value.Str(action)); err != nil {
			return nil, nil, fault.Of(err).At(t.At)
		}
	}
	if e, set, _ := s.Get("ansible_facts_modules"); set && m.Name == "gather_facts" && !slices.Contains([]string{"smart", "setup"}, playbook.ShortName(strings.Join(value.Strs(value.AsList(e.Value)), ","))) {
		return nil, nil, fault.At(e.Pos, "ansible_facts_modules: pinhop play gathers facts only with setup").WithHint("call the other modules in tasks")
	}
	if args, err = s.defaults(m); err != nil {
		return nil, nil, err
	}
	for _, e := range t.Maps {
		more, err := s.renderMap(e, "the arguments")
		if args.Update(more); err != nil {
			return nil, nil, err
		}
	}
	return m, args, s.renderInto(args, t.Args, m.Unrendered)
}

// renderInto renders each of some entries by itself, so that text from a host marks only the one that it is in.
func (s *scope) renderInto(into, written *value.Map, except string) error {
	for _, e := range written.Entries() {
		var err error
		if e.Key != except {
			e.Value, err = s.render(e)
		}
		if err != nil {
			return err
		} else if into.Set(e); e.Value == jinja.Omit { // which takes away a default too
			into.Delete(e.Key)
		}
	}
	return nil
}

func (s *scope) renderMap(e value.Entry, what string) (*value.Map, error) {
	rendered, err := s.render(e)
	m, isMap := rendered.(*value.Map)
	if err == nil && !isMap && rendered != jinja.Omit && rendered != nil {
		return nil, fault.At(e.Pos, "%s must be a map", what)
	}
	return m, err
}

// defaults returns a module's entry in the nearest module_defaults that has one, over those of its groups.
func (s *scope) defaults(m *modules.Module) (*value.Map, error) {
	args := new(value.Map)
	if s.task == s.play.Gather {
		for _, name := range []string{"gather_subset", "gather_timeout", "fact_path"} {
			if e, ok := s.keywords.Get(name); ok {
				args.Set(e)
			}
		}
	}
	var own value.Entry
	groups := new(value.Map)
	for _, use := range s.task.Gathered("module_defaults") {
		for _, item := range value.AsList(use.Value) {
			byModule, isMap := item.(*value.Map)
			if !isMap {
				return nil, fault.At(use.Pos, "module_defaults must be a map from modules to their arguments")
			}
			for _, e := range byModule.Entries() {
				if group, isGroup := strings.CutPrefix(e.Name(), "group/"); !isGroup && s.names(e.Name(), m) {
					own = e
				} else if isGroup {
					if member, err := s.bridge.InGroup(group, m); err != nil {
						return nil, err
					} else if member {
						groups.Set(e)
					}
				}
			}
		}
	}
	for _, e := range append(groups.Entries(), own) {
		more, err := s.renderMap(e, "a module's defaults")
		if args.Update(more); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// names reports whether a key of module_defaults means a module.
func (s *scope) names(key string, m *modules.Module) bool {
	short := playbook.ShortName(key)
	if short == playbook.ShortName(m.Name) || short == "setup" && m.Name == "gather_facts" {
		return true
	} else if m.FullName == "" || modules.Find(short) != nil {
		return false
	}
	other, _, _ := s.loader.Resolve(s.task, key) // one that is missing is not this one
	return other != nil && other.FullName == m.FullName
}

// environment returns the keyword of that name, from the play down to the task, as NAME=VALUE.
func (s *scope) environment() (env []string, err error) {
	for _, use := range s.task.Gathered("environment") {
		for _, use.Value = range value.AsList(use.Value) {
			rendered, err := s.render(use)
			if jinja.IsUndefined(err) && s.task == s.play.Gather { // it may be waiting for these very facts
				continue
			} else if err != nil {
				return nil, err
			}
			for _, item := range slices.DeleteFunc(value.AsList(rendered), func(v any) bool { return v == jinja.Omit }) {
				vars, isMap := item.(*value.Map)
				if text, isText := value.Text(item); !isMap && (!isText || text != "") {
					err = cmp.Or[error](err, fault.At(use.Pos, "environment must be a map"))
				}
				for _, e := range vars.Entries() {
					env = append(env, e.Name()+"="+value.Str(e.Value))
				}
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return env, nil
}
