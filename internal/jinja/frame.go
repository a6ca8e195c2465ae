package jinja

import (
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// run is one rendering, with all the variables that it comes to use.
type run struct {
	env          *Env
	views        map[Vars]*view
	at           place
	syntax       syntax // of files
	sparing      bool   // settle leaves what is Lazy as it is
	tainted      bool   // Unsafe text has been read
	steps, depth int
	circles      int // how often a variable was met again while it was being rendered
}

// frame is one scope of a template.
type frame struct {
	*run
	parent *frame
	locals value.Map
	view   *view // nil in a file that was imported without context

	origin  value.Pos
	lineage *lineage
	out     *output
}

func (f *frame) child() *frame { return f.below(f.origin, f.out) }

func (f *frame) below(origin value.Pos, out *output) *frame {
	return &frame{run: f.run, parent: f, view: f.view, origin: origin, lineage: f.lineage, out: out}
}

func (f *frame) variable(name string) any {
	for scope := f; scope != nil; scope = scope.parent {
		if e, ok := scope.locals.Get(name); ok {
			return e.Value
		}
	}
	if name == "omit" {
		return Omit
	}
	if v, ok := f.view.get(name); ok {
		return v
	}
	if global := globals.find(name); global != nil {
		return &function{name, global.call}
	}
	if name == "self" {
		return f.lineage.self()
	}
	missing := f.undefined("%q is undefined", name)
	missing.name = "'" + name + "'"
	return missing.worded(missing.name + " is undefined")
}

// output keeps the type of what was printed, for as long as that is one thing.
type output struct {
	only    any
	pieces  int
	builder strings.Builder
}

func (f *frame) write(v any) {
	out := f.out
	if out.pieces++; out.pieces == 1 {
		out.only = v
		return
	}
	out.flush(f)
	out.only = v
	out.flush(f)
}

func (out *output) flush(f *frame) {
	if out.only == nil || out.only == Omit {
		return
	}
	text := f.str(out.only)
	if f.spend(len(text) / 32); out.builder.Len()+len(text) > maxText {
		f.roomFor(maxText, 2)
	}
	out.builder.WriteString(text)
	out.only = nil
}

func (out *output) text(f *frame) string {
	out.flush(f)
	return out.builder.String()
}

func (f *frame) print(v any) {
	if v = f.need(v); v != nil {
		f.write(v)
	}
}

// capture returns the text that a block prints.
func (f *frame) capture(b block) any {
	at, inner := f.at, f.below(f.origin, new(output))
	b.run(inner)
	f.at = at
	return inner.out.text(f)
}

// inline renders a template that is the value of a variable.
func (v *view) inline(source string, origin value.Pos) (result any) {
	f := &frame{run: v.run, view: v, origin: origin, out: new(output)}
	f.nested(func() {
		t, out := compiled(source, true, usual, origin), f.out
		f.template(t)
		switch result = out.only; result.(type) {
		case string, nil:
			if out.pieces > 0 || t.newlines > 0 {
				result = t.restoreNewlines(out.text(f))
			}
		default:
			if out.pieces > 1 {
				result = t.restoreNewlines(out.text(f))
			}
		}
	})
	return result
}
