package jinja

import (
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

type forStatement struct {
	assign          target
	condition       expr // or nil
	recursive       bool
	body, otherwise block
}

func (p *parser) forStatement() statement {
	s := forStatement{assign: p.target()}
	p.expect("in")
	source := p.tuple(p.or)
	if p.take("if") {
		s.condition = p.expression()
	}
	s.recursive = p.take("recursive")
	p.take(":")
	p.loops++
	var end string
	s.body, end = p.block("else", "endfor")
	if p.loops--; end == "else" {
		s.otherwise = p.body("endfor")
	}
	return plain(func(f *frame) { s.run(f, source(f), 0) })
}

func (s *forStatement) run(f *frame, source any, depth int64) {
	at := f.at
	turn := func(item any) *frame {
		f.at = at
		f.spend(loopCost)
		inner := f.child()
		s.assign(inner, item)
		return inner
	}
	state := &loop{items: f.items(source), depth: depth}
	if s.condition != nil {
		state.items = slices.DeleteFunc(slices.Clone(state.items), func(item any) bool { return !f.truth(s.condition(turn(item))) })
	}
	if s.recursive {
		state.again = func(source any) (text any) {
			f.nested(func() { text = f.capture(block{plain(func(inner *frame) { s.run(inner, source, depth+1) })}) })
			return text
		}
	}
	for ; state.index < len(state.items); state.index++ {
		inner := turn(state.items[state.index])
		if inner.locals.Put("loop", state); s.body.run(inner) == broken {
			break
		}
	}
	if state.index = min(state.index, len(state.items)-1); len(state.items) == 0 {
		s.otherwise.run(f.child())
	}
}

// loop is the variable of that name.
type loop struct {
	items    []any
	index    int
	depth    int64
	again    func(source any) any // nil unless it is recursive
	lastSeen any                  // by changed
}

func (l *loop) attribute(name string) (any, bool) {
	index, length := int64(l.index), int64(len(l.items))
	switch name {
	case "index":
		return index + 1, true
	case "index0":
		return index, true
	case "revindex":
		return length - index, true
	case "revindex0":
		return length - index - 1, true
	case "first":
		return index == 0, true
	case "last":
		return index == length-1, true
	case "length":
		return length, true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		return l.items[max(0, index-1)], index > 0
	case "nextitem":
		return l.items[min(length-1, index+1)], index < length-1
	}
	return nil, false
}

var loopMethods = newTable("method", builtins{
	"cycle(self~, *choices~)": func(a *args) any {
		a.require(len(a.rest) > 0, "there is nothing to cycle through")
		return a.rest[a.v[0].(*loop).index%len(a.rest)]
	},
	"changed(self~, *values)": func(a *args) any {
		l := a.v[0].(*loop)
		before := l.lastSeen
		l.lastSeen = value.Tuple(a.rest)
		return !value.Equal(before, l.lastSeen)
	},
})
