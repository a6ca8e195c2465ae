package jinja

import "github.com/pinhop/pinhop/internal/value"

// An expr may return a *lazy, a *failure or markup. The frame's maybe and need sort those out.
type expr func(*frame) any

func constant(v any) expr { return func(*frame) any { return v } }

// tuple reads one item, or several with commas and no brackets.
func (p *parser) tuple(item func() expr) expr {
	first := item()
	if !p.peek().is(",") {
		return first
	}
	items := []expr{first}
	for p.take(",") && p.peek().kind != tokenClose && !p.peek().is(")") {
		items = append(items, item())
	}
	return func(f *frame) any { return value.Tuple(f.all(items)) }
}

func (f *frame) all(items []expr) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = f.maybe(item(f))
	}
	return values
}

func (p *parser) expression() expr {
	defer p.deeper()()
	uses := len(p.t.uses)
	e := p.or()
	for p.take("if") {
		p.link()
		then, condition := e, p.or()
		otherwise := func(f *frame) any {
			return &failure{message: "the if has no else", at: f.at, undefined: true, empty: true}
		}
		if p.take("else") {
			p.nesting-- // a chain of these is long, not deep
			otherwise = p.expression()
			p.nesting++
		}
		p.onlyIfReached(uses)
		e = func(f *frame) any {
			if f.truth(condition(f)) {
				return then(f)
			}
			return otherwise(f)
		}
	}
	return e
}

func (p *parser) or() expr  { return p.logical("or", true, p.and) }
func (p *parser) and() expr { return p.logical("and", false, p.not) }

func (p *parser) logical(word string, decisive bool, operand func() expr) expr {
	e := operand()
	for p.take(word) {
		p.link()
		left, right := e, operand()
		e = func(f *frame) any {
			if v := f.need(left(f)); f.truth(v) == decisive {
				return v
			}
			return right(f)
		}
	}
	return e
}

func (p *parser) not() expr {
	if !p.take("not") {
		return p.comparison()
	}
	p.link()
	operand := p.not()
	return func(f *frame) any { return !f.truth(operand(f)) }
}

func (p *parser) comparison() expr {
	first := p.binary(0)
	var operators []string
	var operands []expr
	for p.peek().is("==", "!=", "<", "<=", ">", ">=", "in") || p.peek().is("not") && p.tokens[1].is("in") {
		operator := p.advance().text
		if operator == "not" {
			p.advance()
		}
		operators, operands = append(operators, operator), append(operands, p.binary(0))
	}
	if operators == nil {
		return first
	}
	return func(f *frame) any {
		left := f.need(first(f))
		for i, operator := range operators {
			right := f.need(operands[i](f))
			if !f.compare(operator, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) binary(level int) expr {
	if level == len(precedence) {
		return p.filters(p.unary())
	}
	e := p.binary(level + 1)
	for p.peek().is(precedence[level]...) {
		p.link()
		operator, left := p.advance().text, e
		right := p.binary(level + 1)
		e = func(f *frame) any { return f.operate(operator, f.need(left(f)), f.need(right(f))) }
	}
	return e
}

func (p *parser) unary() expr {
	if !p.peek().is("-", "+") {
		return p.postfix(p.primary())
	}
	p.link()
	sign := map[string]int64{"-": -1, "+": 1}[p.advance().text]
	operand := p.unary()
	return func(f *frame) any {
		v := f.need(operand(f))
		if _, isNumber := value.Float(v); !isNumber {
			f.fail("a %s has no sign", typeName(v))
		}
		return f.operate("*", v, sign)
	}
}

var constants = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expr {
	switch t := p.peek(); {
	case t.kind == tokenName:
		if v, ok := constants[p.advance().text]; ok {
			return constant(v)
		}
		p.used[t.text] = true
		return func(f *frame) any { return f.variable(t.text) }
	case t.kind == tokenLiteral:
		text, isText := p.advance().literal.(string)
		if !isText {
			return constant(t.literal)
		}
		for more, ok := p.peek().literal.(string); ok; more, ok = p.peek().literal.(string) {
			p.link()
			text += more
			p.advance()
		}
		return constant(text)
	case p.take("(", ")"):
		return constant(value.Tuple{})
	case p.take("("):
		inner := p.tuple(p.expression)
		p.expect(")")
		return inner
	case p.take("["):
		var items []expr
		p.series("]", func() { items = append(items, p.expression()) })
		return func(f *frame) any { return &value.List{Items: f.all(items)} }
	case p.take("{"):
		return p.dict()
	}
	panic(p.expected("an expression"))
}

func (p *parser) dict() expr {
	var keys, values []expr
	p.series("}", func() {
		keys = append(keys, p.expression())
		p.expect(":")
		values = append(values, p.expression())
	})
	return func(f *frame) any {
		m := new(value.Map)
		for i, key := range keys {
			m.Put(f.key(key(f)), f.maybe(values[i](f)))
		}
		return m
	}
}

func (p *parser) postfix(e expr) expr {
	for p.peek().is(".", "[", "(") {
		p.link()
		switch owner := e; {
		case p.peek().is("("):
			e = p.call(owner, nil)
		case p.take("["):
			e = p.subscript(owner)
		case p.take(".") && p.peek().kind == tokenLiteral:
			index := p.advance().literal
			e = func(f *frame) any { return f.item(owner(f), index) }
		default:
			name := p.name()
			e = func(f *frame) any { return f.attribute(owner(f), name) }
		}
	}
	return e
}

func (p *parser) subscript(owner expr) expr {
	var bounds []expr
	for len(bounds) == 0 || len(bounds) < 3 && p.take(":") {
		if p.peek().is(":") || len(bounds) > 0 && p.peek().is("]") {
			bounds = append(bounds, constant(nil))
		} else {
			bounds = append(bounds, p.tuple(p.expression))
		}
	}
	p.expect("]")
	if len(bounds) > 1 {
		bounds = append(bounds, constant(nil))
		return func(f *frame) any { return f.slice(f.maybe(owner(f)), f.all(bounds)) }
	}
	return func(f *frame) any { return f.item(owner(f), f.need(bounds[0](f))) }
}

// arguments reads a call's brackets, if they come next. Before are arguments that go first.
func (p *parser) arguments(before ...expr) func(*frame) call {
	type argument struct {
		name  string // or * or **
		value expr
	}
	var all []argument
	if p.take("(") {
		p.series(")", func() {
			var a argument
			if p.peek().is("*", "**") {
				a.name = p.advance().text
			} else if p.peek().kind == tokenName && p.tokens[1].is("=") {
				a.name = p.name()
				p.advance()
			}
			a.value = p.expression()
			all = append(all, a)
		})
	}
	return func(f *frame) (c call) {
		c.positional = make([]any, 0, len(before)+len(all))
		for _, e := range before {
			c.positional = append(c.positional, e(f))
		}
		for _, a := range all {
			switch v := a.value(f); a.name {
			case "":
				c.positional = append(c.positional, v)
			case "*":
				c.positional = append(c.positional, f.items(v)...)
			case "**":
				for _, e := range f.dict(v).Entries() {
					c.set(e.Name(), e.Value)
				}
			default:
				c.set(a.name, v)
			}
		}
		return c
	}
}

// call reads a call. Caller is the body of a {% call %}, or nil.
func (p *parser) call(callee expr, caller *expr) expr {
	arguments := p.arguments()
	return func(f *frame) any {
		target := f.maybe(callee(f))
		if _, undefined := target.(*failure); undefined {
			return target
		}
		c := arguments(f)
		if caller != nil {
			c.set("caller", (*caller)(f))
		}
		return f.invoke(target, c)
	}
}

func (p *parser) filters(e expr) expr {
	for p.peek().is("|", "is", "(") {
		p.link()
		switch {
		case p.take("|"):
			e = p.filter(e)
		case p.take("is"):
			e = p.test(e)
		default:
			e = p.call(e, nil)
		}
	}
	return e
}

// plugin reads the name of a filter or a test.
func (p *parser) plugin(kind *table) func(*frame, call) any {
	at, name := p.place(), p.name()
	for p.take(".") {
		name += "." + p.name()
	}
	builtIn := kind.find(name)
	p.t.uses = append(p.t.uses, Use{Kind: kind.kind, Name: name, BuiltIn: builtIn != nil, Certain: true, table: kind, tag: at.tag})
	return func(f *frame, c call) any { return f.plugin(kind, name, builtIn).apply(f, c) }
}

func (p *parser) filter(input expr) expr {
	apply := p.plugin(filters)
	arguments := p.arguments(input)
	return func(f *frame) any { return apply(f, arguments(f)) }
}

func (p *parser) test(input expr) expr {
	negated := p.take("not")
	apply, operands := p.plugin(tests), []expr{input}
	next := p.peek()
	if next.kind == tokenLiteral || next.is("[", "{") || next.kind == tokenName && !next.is("else", "or", "and", "if", "is") {
		operands = append(operands, p.postfix(p.primary()))
	}
	arguments := p.arguments(operands...)
	return func(f *frame) any { return f.truth(apply(f, arguments(f))) != negated }
}
