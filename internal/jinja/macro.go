package jinja

import (
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

func (p *parser) macro() statement {
	name := p.name()
	define := p.macroBody(name, p.parameters(), "endmacro")
	return plain(func(f *frame) { f.locals.Put(name, define(f)) })
}

func (p *parser) callBlock() statement {
	parameters := p.parameters()
	callee := p.primary()
	for p.take(".") {
		p.link()
		owner, name := callee, p.name()
		callee = func(f *frame) any { return f.attribute(owner(f), name) }
	}
	caller := new(expr)
	e := p.call(callee, caller)
	*caller = p.macroBody("caller", parameters, "endcall")
	return plain(func(f *frame) { f.print(e(f)) })
}

type parameter struct {
	name     string
	fallback expr // or nil
}

func (p *parser) parameters() (all []parameter) {
	if p.take("(") {
		p.series(")", func() {
			if all = append(all, parameter{name: p.name()}); p.take("=") {
				all[len(all)-1].fallback = p.expression()
			}
		})
	}
	return all
}

// macroBody returns what makes the macro, within the frame where it is defined.
func (p *parser) macroBody(name string, parameters []parameter, end string) expr {
	outer, used := p.used, map[string]bool{}
	p.used = used
	body := p.body(end)
	p.used = outer
	return func(home *frame) any {
		return &function{name, func(from *frame, c call) (result any) {
			inner, named := home.child(), c.named.Clone()
			for i, parameter := range slices.Concat(parameters, []parameter{{name: "caller"}}) {
				v := any(home.undefined("the macro %s was not given %q", name, parameter.name))
				if e, given := named.Get(parameter.name); i < min(len(c.positional), len(parameters)) {
					v = c.positional[i]
				} else if named.Delete(parameter.name); given {
					v = e.Value
				} else if parameter.fallback != nil {
					v = parameter.fallback(inner)
				}
				inner.locals.Put(parameter.name, v)
			}
			surplus := c.positional[min(len(c.positional), len(parameters)):]
			if len(surplus) > 0 && !used["varargs"] || named.Len() > 0 && !used["kwargs"] {
				from.fail("the macro %s was given an argument that it does not take", name)
			}
			inner.locals.Put("varargs", value.Tuple(from.forced(surplus)))
			inner.locals.Put("kwargs", from.forcedMap(named))
			from.nested(func() { result = inner.capture(body) })
			return result
		}}
	}
}
