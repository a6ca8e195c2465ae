package jinja

import "github.com/pinhop/pinhop/internal/value"

// view is a Vars as a template sees it. It is a value like any map, but renders only what is asked of it.
type view struct {
	*run
	vars  Vars
	cells map[string]*lazy
}

func (r *run) viewOf(vars Vars) *view {
	if r.views[vars] == nil {
		r.views[vars] = &view{r, vars, map[string]*lazy{}}
	}
	return r.views[vars]
}

func (v *view) get(name string) (*lazy, bool) {
	if v == nil || v.vars == nil {
		return nil, false
	}
	if v.cells[name] == nil {
		e, found, err := v.vars.Get(name)
		if v.must(err); !found {
			return nil, false
		}
		v.cells[name] = &lazy{raw: e.Value, at: e.Pos, name: name, view: v}
	}
	return v.cells[name], true
}

func (v *view) names() []string {
	names, err := v.vars.Names()
	v.must(err)
	v.spend(len(names))
	return names
}

func (v *view) expand() *value.Map {
	m := new(value.Map)
	for _, name := range v.names() {
		if cell, ok := v.get(name); ok {
			m.Put(name, cell.force())
		}
	}
	return m
}

// lazy is a variable, or a part of one, that has not been rendered. Taking a part of a list or a map
// renders no other part, so the parts may refer to one another.
type lazy struct {
	raw  any
	at   value.Pos
	name string // of the variable
	view *view

	parts      map[any]*lazy
	value      any
	busy, done bool
}

func force(v any) any {
	if l, ok := v.(*lazy); ok {
		return l.force()
	}
	return v
}

// part returns a part of a list or a map that is not yet rendered, if that is what l is and it has one.
func (l *lazy) part(key any) (*lazy, bool) {
	part := &lazy{at: l.at, name: l.name, view: l.view}
	switch raw := l.raw.(type) {
	case *value.Map:
		e, ok := raw.Get(key)
		if part.raw = e.Value; !ok {
			return nil, false
		} else if e.Pos.File != "" {
			part.at = e.Pos
		}
	case *value.List:
		i, ok := key.(int64)
		if !ok || i < 0 || i >= int64(len(raw.Items)) {
			return nil, false
		}
		part.raw = raw.Items[i]
	default:
		return nil, false
	}
	if l.parts == nil {
		l.parts = map[any]*lazy{}
	}
	if key = value.Hash(key); l.parts[key] == nil {
		l.parts[key] = part
	}
	return l.parts[key], true
}

// inert reports whether a value as written is also its rendering.
func inert(raw any) bool {
	switch raw.(type) {
	case *value.Map, *value.List, value.Unsafe, value.Vaulted, Vars:
		return false
	}
	return !value.IsTemplate(raw)
}

// force returns the value, with a failure in place of each part that could not be rendered.
// Lists and maps are copies, which the template may change.
func (l *lazy) force() any {
	r := l.view.run
	if l.done {
		return l.value
	}
	circles := r.circles
	switch raw := l.raw.(type) {
	case *value.Map:
		m := raw.Clone()
		for _, e := range raw.Entries() {
			if r.spend(1); !inert(e.Value) {
				part, _ := l.part(e.Key)
				m.Set(value.Entry{Key: e.Key, Value: part.force(), Pos: e.Pos})
			}
		}
		l.value = m
	case *value.List:
		if names, marked := raw.Plain(); names != nil {
			l.value, r.tainted = names, r.tainted || marked
			break
		}
		list := value.ListOf(raw.Items)
		for i, item := range raw.Items {
			if r.spend(1); !inert(item) {
				part, _ := l.part(int64(i))
				list.Items[i] = part.force()
			}
		}
		l.value = list
	case Vars:
		l.value = r.viewOf(raw)
	case value.Unsafe:
		l.value, r.tainted = string(raw), true
	case value.Vaulted:
		l.value = r.attempt(func() any {
			r.at = place{origin: l.at}
			return r.decrypt(raw)
		})
	default:
		l.value = l.render()
	}
	l.done = r.circles == circles // what met a circle may come out whole from another side
	return l.value
}

func (l *lazy) render() any {
	r := l.view.run
	if !value.IsTemplate(l.raw) {
		return l.raw
	}
	if l.busy {
		r.circles++
		return r.at.failure("the variable %q is defined in terms of itself", l.name).worded("Recursive loop detected in template: maximum recursion depth exceeded")
	}
	l.busy = true
	defer func() { l.busy = false }()
	return r.attempt(func() any { return l.view.inline(l.raw.(string), l.at) })
}

func (r *run) decrypt(vaulted value.Vaulted) string {
	if r.env.Decrypt == nil {
		r.fail("there is no password to open this vault")
	}
	text, err := r.env.Decrypt(vaulted)
	r.must(err)
	return text
}

// maybe returns a value that may be undefined.
func (r *run) maybe(v any) any {
	switch v := force(v).(type) {
	case *failure:
		if !v.undefined {
			panic(v)
		}
		return v
	case markup:
		return string(v)
	default:
		return v
	}
}

// need returns a value that is defined, though its parts may not be.
func (r *run) need(v any) any {
	v = r.maybe(v)
	if f, ok := v.(*failure); ok && f.empty {
		return ""
	} else if ok {
		panic(f)
	}
	return v
}

func (r *run) forced(values []any) []any {
	all := make([]any, len(values))
	for i, v := range values {
		all[i] = r.maybe(v)
	}
	return all
}

func (r *run) forcedMap(m *value.Map) *value.Map {
	all := new(value.Map)
	for _, e := range m.Entries() {
		all.Put(e.Key, r.maybe(e.Value))
	}
	return all
}

// settle returns a value that is defined throughout and made of the value package's types alone.
// What is omitted is left out of lists and maps. The limits hold here, so that nothing that walks the
// result can go on without end.
func (r *run) settle(v any) any { return r.settleAt(v, 0) }

func (r *run) settleAt(v any, depth int) any {
	const maxValueDepth = 500
	if r.spend(1); depth > maxValueDepth {
		r.fail("a value is nested more than %d deep, or holds itself", maxValueDepth)
	}
	sparing := r.sparing
	r.sparing = false // not for the templates that this renders
	v = r.need(v)
	if inner, isView := v.(*view); isView && sparing {
		if lazy, ok := inner.vars.(Lazy); ok {
			r.sparing = true
			return lazy
		}
	}
	r.sparing = sparing
	switch v := v.(type) {
	case string:
		if depth > 0 {
			r.spend(len(v) / 4)
		}
	case *view, *value.Map:
		r.spend(loopCost)
		settled := new(value.Map)
		for _, e := range r.dict(v).Entries() {
			if r.spend(len(value.Str(e.Key)) / 4); e.Value != Omit {
				e.Value = r.settleAt(e.Value, depth+1)
				settled.Set(e)
			}
		}
		return settled
	case *value.List, value.Tuple, *group:
		r.spend(loopCost)
		items := r.items(v)
		settled := make([]any, 0, len(items))
		for _, item := range items {
			if item != Omit {
				settled = append(settled, r.settleAt(item, depth+1))
			}
		}
		if _, isList := v.(*value.List); isList {
			return &value.List{Items: settled}
		}
		return value.Tuple(settled)
	case *function, *object, *loop:
		r.fail("a %s is not a value; is a call or an attribute missing?", typeName(v))
	}
	return v
}
