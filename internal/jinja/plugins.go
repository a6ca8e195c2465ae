package jinja

import (
	"fmt"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// Plugins supplies the filters, tests and lookups that are not built in. A kind is one of those three words.
type Plugins interface {
	// Find returns nil if there is a plugin, and otherwise why there is none.
	Find(kind, name string) error
	// Replaces reports whether a plugin takes the place of something that is built in.
	Replaces(kind, name string) bool
	// Call runs one. The text in its result is plain, and the arguments are rendered.
	Call(kind, name string, arguments []any, named *value.Map, vars Vars) (any, error)
}

// Lazy is a Vars that is too costly to render whole, and so reaches a plugin as it is, and may come back so.
type Lazy interface {
	Vars
	// OfHosts tells hostvars from a set of variables.
	OfHosts() bool
}

// Use is a filter, a test or a lookup that a template names.
type Use struct {
	Kind, Name string
	At         value.Pos
	// BuiltIn is not known of a lookup. Certain says that the template fails without it, whichever branches it takes.
	BuiltIn, Certain bool

	table *table
	tag   *tag
}

// Missing returns the error for a filter or a test that is not built in, given why it is no plugin either.
func (u Use) Missing(why error) error { return u.table.missing(u.Name, place{u.At, u.tag}, why) }

// resolve returns a filter or a test, or else the failure that there is none.
func (f *frame) resolve(kind *table, name string, builtIn *builtin) (*builtin, *failure) {
	plugins := f.env.Plugins
	if builtIn != nil && (plugins == nil || !plugins.Replaces(kind.kind, name)) {
		return builtIn, nil
	} else if plugins == nil {
		return nil, kind.missing(name, f.at, nil)
	} else if err := plugins.Find(kind.kind, name); err != nil {
		return nil, kind.missing(name, f.at, err)
	}
	return bridged(kind.kind, name), nil
}

// secondOpinion gives Ansible's own filter or test the arguments that a built-in one has failed on, since it may
// have an option or a case that this one lacks. If it fails too, it supplies the words.
func (f *frame) secondOpinion(b *builtin, c call, failed *failure) any {
	if failed.final = true; b.kind == "" || f.env.Plugins == nil || failed.awaits() {
		return failed
	} else if _, unsound := f.attempt(func() any { return f.forPlugin(value.Tuple{value.Tuple(c.positional), c.named.Clone()}) }).(*failure); unsound {
		return failed
	} else if f.env.Plugins.Find(b.kind, b.name) != nil {
		return failed
	}
	v := f.attempt(func() any { return bridged(b.kind, b.name).call(f, c) })
	if again, ok := v.(*failure); ok {
		return failed.worded(again.message)
	}
	return v
}

func bridged(kind, name string) *builtin {
	return &builtin{"", name, func(a *args) any {
		result, err := a.env.Plugins.Call(kind, name, a.forPlugin(value.Tuple(a.rest)).(value.Tuple), a.forPlugin(a.named).(*value.Map), a.variables())
		a.must(err)
		return a.fromPlugin(result)
	}, func() *signature { return &signature{rest: &formal{mark: "~"}, named: &formal{mark: "~"}} }}
}

// forPlugin is settle, but for what is Lazy.
func (r *run) forPlugin(v any) any {
	defer func(before bool) { r.sparing = before }(r.sparing)
	r.sparing = true
	return r.settle(v)
}

func (r *run) fromPlugin(v any) any {
	if vars, ok := v.(Vars); ok {
		return r.viewOf(vars)
	} else if m, ok := v.(*value.Map); ok {
		for _, e := range m.Entries() {
			m.Put(e.Key, r.fromPlugin(e.Value))
		}
	}
	items, _ := value.Items(v)
	for i, item := range items {
		items[i] = r.fromPlugin(item)
	}
	return v
}

// plugin is resolve for one that is needed.
func (f *frame) plugin(kind *table, name string, builtIn *builtin) *builtin {
	found, missing := f.resolve(kind, name, builtIn)
	if missing != nil {
		panic(missing)
	}
	return found
}

func (f *frame) variables() Vars {
	if f.view == nil {
		return nil
	}
	return f.view.vars
}

// needPlugins fails if a template names one that does not exist, as Jinja does before it renders anything.
func (f *frame) needPlugins(t *template) {
	for _, use := range t.uses {
		if use.Certain && !use.BuiltIn && use.table != nil {
			at := f.at
			f.at = place{f.origin, use.tag}
			f.plugin(use.table, use.Name, nil)
			f.at = at
		}
	}
}

func (t *table) missing(name string, at place, why error) *failure {
	f := at.failure("pinhop has no %s %q", t.kind, name).worded(fmt.Sprintf("Syntax error in template: No %s named '%s'.", t.kind, name))
	if why != nil {
		f.message, f.hint = fault.Of(why).Summary, fault.Of(why).Hint
	}
	if nearest := fault.Nearest(name, t.names()); nearest != "" {
		f.hint = `did you mean "` + nearest + `"?`
	}
	return f
}

// Undefined returns an error for which IsUndefined is true, for a plugin that has met an undefined variable.
func Undefined(message string) error { return &failure{message: message, undefined: true} }
