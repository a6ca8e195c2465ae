package engine

import (
	"cmp"
	"slices"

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
		} else if m, err = t.Resolve(value.Str(action)); err != nil {
			return nil, nil, err
		}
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

// defaults returns a module's entry in the nearest module_defaults that has one.
func (s *scope) defaults(m *modules.Module) (*value.Map, error) {
	args := new(value.Map)
	if s.task == s.play.Gather {
		for _, name := range []string{"gather_subset", "gather_timeout", "fact_path"} {
			if e, ok := s.keywords.Get(name); ok {
				args.Set(e)
			}
		}
	}
	var nearest value.Entry
	for _, use := range s.task.Gathered("module_defaults") {
		for _, item := range value.AsList(use.Value) {
			byModule, isMap := item.(*value.Map)
			if !isMap {
				return nil, fault.At(use.Pos, "module_defaults must be a map from modules to their arguments")
			}
			for _, e := range byModule.Entries() {
				if name := playbook.ShortName(e.Name()); name == m.Name || name == "setup" && m.Name == "gather_facts" {
					nearest = e
				}
			}
		}
	}
	more, err := s.renderMap(nearest, "a module's defaults")
	args.Update(more)
	return args, err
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
