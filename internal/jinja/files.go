package jinja

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// lineage is the state of a template, and of those that it extends, while it is rendered.
type lineage struct {
	top    *frame
	blocks map[string][]blockOf // the most derived first
	// Once parent is set, the rest of this template prints nothing.
	parent *template
	origin value.Pos // of parent
}

type namedBlock struct {
	body             block
	scoped, required bool
}

type blockOf struct {
	*namedBlock
	origin value.Pos
}

// template renders t, and then whatever it extends, in a frame of its own.
func (f *frame) template(t *template) {
	family, out := &lineage{top: f, blocks: map[string][]blockOf{}, parent: t, origin: f.origin}, f.out
	f.lineage = family
	for generation := 0; family.parent != nil; generation++ {
		if generation == maxDepth {
			f.fail("templates extend one another more than %d deep", maxDepth)
		}
		t, f.origin, f.out, family.parent = family.parent, family.origin, out, nil
		f.needPlugins(t)
		for name, b := range t.blocks {
			family.blocks[name] = append(family.blocks[name], blockOf{b, f.origin})
		}
		t.body.run(f)
	}
}

// load returns the first that exists of one name or a list of them, or nil.
func (f *frame) load(names any, required bool) (*template, value.Pos) {
	choices, isList := value.Items(f.settle(names))
	if !isList {
		choices = []any{names}
	}
	for _, choice := range choices {
		if f.env.File == nil {
			break
		}
		origin := value.Pos{File: f.str(choice)}
		if source, err := f.env.File(origin.File); !errors.Is(err, fs.ErrNotExist) {
			f.must(err)
			return compiled(source, false, f.syntax, origin), origin
		}
	}
	if required {
		panic(f.at.failure("there is no template %s", f.str(names)).worded("Error rendering template: " + value.Repr(f.settle(names)) + " not found in search paths"))
	}
	return nil, value.Pos{}
}

// other renders another file to out, and returns its frame.
func (f *frame) other(t *template, origin value.Pos, withContext bool, out *output) *frame {
	inner := f.below(origin, out)
	if !withContext {
		inner.parent, inner.view = nil, nil
	}
	f.nested(func() { inner.template(t) })
	return inner
}

func (p *parser) context(byDefault bool) bool {
	return p.take("with", "context") || !p.take("without", "context") && byDefault
}

func (p *parser) fileStatement(word string) statement {
	if word == "block" {
		return p.namedBlock()
	}
	name := p.expression()
	switch word {
	case "extends":
		return plain(func(f *frame) {
			f.lineage.parent, f.lineage.origin = f.load(name(f), true)
			f.lineage.top.out = new(output)
		})
	case "include":
		required := !p.take("ignore", "missing")
		withContext := p.context(true)
		return plain(func(f *frame) {
			if t, origin := f.load(name(f), required); t != nil {
				f.other(t, origin, withContext, f.out)
			}
		})
	}

	var names, aliases []string // a name that is empty stands for the whole
	if word == "import" {
		p.expect("as")
		names, aliases = []string{""}, []string{p.name()}
	} else {
		for p.expect("import"); names == nil || p.take(",") && p.peek().kind == tokenName && !p.tokens[1].is("context"); {
			names = append(names, p.name())
			if aliases = append(aliases, names[len(names)-1]); p.take("as") {
				aliases[len(aliases)-1] = p.name()
			}
		}
	}
	withContext := p.context(false)
	return plain(func(f *frame) {
		t, origin := f.load(name(f), true)
		module := &object{kind: "module"}
		for _, e := range f.other(t, origin, withContext, new(output)).locals.Entries() {
			if !strings.HasPrefix(e.Name(), "_") {
				module.Set(e)
			}
		}
		for i, name := range names {
			if f.locals.Put(aliases[i], module); name != "" {
				f.locals.Put(aliases[i], f.attribute(module, name))
			}
		}
	})
}

func (p *parser) namedBlock() statement {
	name, b := p.name(), new(namedBlock)
	if p.t.blocks[name] != nil {
		panic(p.place().failure("the block %q is defined twice", name))
	}
	p.t.blocks[name] = b
	b.scoped = p.take("scoped")
	b.required = p.take("required")
	b.body = p.body("endblock")
	p.take(name)
	return plain(func(f *frame) {
		if home := f.lineage.top; f.lineage.parent == nil {
			if b.scoped {
				home = f
			}
			f.write(home.blockText(name, 0))
		}
	})
}

// blockText renders a block as the template that is this many generations up has it.
func (f *frame) blockText(name string, generation int) (text any) {
	versions := f.lineage.blocks[name]
	if generation >= len(versions) || versions[generation].required {
		f.fail("no template fills the block %q", name)
	}
	inner := f.child()
	inner.origin = versions[generation].origin
	inner.locals.Put("super", &function{"super", func(*frame, call) any { return f.blockText(name, generation+1) }})
	f.nested(func() { text = inner.capture(versions[generation].body) })
	return text
}

// self is the variable through which a template prints its blocks again.
func (l *lineage) self() *object {
	self := &object{kind: "template"}
	for name := range l.blocks {
		self.Put(name, &function{name, func(*frame, call) any { return l.top.blockText(name, 0) }})
	}
	return self
}
