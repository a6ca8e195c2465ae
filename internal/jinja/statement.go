package jinja

// flow says how a statement ended.
type flow int

const (
	onward flow = iota
	continued
	broken
)

type statement func(*frame) flow

type block []statement

func (b block) run(f *frame) flow {
	for _, s := range b {
		if how := s(f); how != onward {
			return how
		}
	}
	return onward
}

// plain makes a statement of what never leaves a loop.
func plain(do func(*frame)) statement {
	return func(f *frame) flow {
		do(f)
		return onward
	}
}

// block reads statements up to one that starts with one of ends, whose name it takes and returns.
func (p *parser) block(ends ...string) (b block, end string) {
	defer p.deeper()()
	for opened := p.place(); ; {
		if p.links = 0; len(b) == 0 && len(ends) > 0 {
			p.closeTag()
		}
		switch t := p.advance(); {
		case t.kind == tokenEnd && len(ends) > 0:
			panic(opened.failure("there is no %s for this", ends[len(ends)-1]))
		case t.kind == tokenEnd:
			return b, ""
		case t.kind == tokenData:
			var text any = t.text
			b = append(b, plain(func(f *frame) { f.write(text) }))
		case t.kind == tokenStatement && p.peek().is(ends...):
			return b, p.name()
		default:
			b = append(b, p.tag(t))
		}
	}
}

// body reads a block that has one way to end, and that break and continue cannot leave.
func (p *parser) body(end string) block {
	loops := p.loops
	p.loops = 0
	b, _ := p.block(end)
	p.loops = loops
	return b
}

func (p *parser) tag(opening token) statement {
	var s statement
	if opening.kind == tokenPrint {
		s = p.print()
	} else {
		s = p.statement()
	}
	p.closeTag()
	return func(f *frame) flow {
		f.at = place{f.origin, opening.tag}
		return s(f)
	}
}

func (p *parser) print() statement {
	e := p.tuple(p.expression)
	return plain(func(f *frame) { f.print(e(f)) })
}

func (p *parser) statement() statement {
	switch name := p.name(); name {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.set()
	case "with":
		return p.with()
	case "macro":
		return p.macro()
	case "call":
		return p.callBlock()
	case "filter":
		text := p.filtered(true, "endfilter")
		return plain(func(f *frame) { f.write(f.str(text(f))) })
	case "include", "import", "from", "extends", "block":
		return p.fileStatement(name)
	case "autoescape":
		return p.autoescape()
	case "print":
		return p.print()
	case "do":
		e := p.tuple(p.expression)
		return plain(func(f *frame) { f.need(e(f)) })
	case "break", "continue":
		if how := map[string]flow{"break": broken, "continue": continued}[name]; p.loops > 0 {
			return func(*frame) flow { return how }
		}
		fallthrough
	default:
		panic(p.place().failure("unexpected statement %q", name))
	}
}

func (p *parser) ifStatement() statement {
	type branch struct {
		tag       *tag
		condition expr
		body      block
	}
	var branches []branch
	uses := len(p.t.uses)
	for word := "if"; word != "endif"; {
		b, ends := branch{tag: p.peek().tag, condition: constant(true)}, []string{"endif"}
		if word != "else" {
			b.condition, ends = p.tuple(p.expression), []string{"elif", "else", "endif"}
		}
		p.take(":")
		b.body, word = p.block(ends...)
		branches = append(branches, b)
	}
	p.onlyIfReached(uses)
	return func(f *frame) flow {
		for _, b := range branches {
			if f.at.tag = b.tag; f.truth(b.condition(f)) {
				return b.body.run(f)
			}
		}
		return onward
	}
}

// A target is what a value is assigned to.
type target func(f *frame, v any)

func (p *parser) target() target {
	defer p.deeper()()
	var parts []target
	for len(parts) == 0 || p.take(",") && !p.peek().is(")", "in", "=") {
		if parts = append(parts, p.singleTarget()); len(parts) == 1 && !p.peek().is(",") {
			return parts[0]
		}
	}
	return func(f *frame, v any) {
		items := f.items(v)
		if len(items) != len(parts) {
			f.fail("cannot unpack %d values into %d names", len(items), len(parts))
		}
		for i, part := range parts {
			part(f, items[i])
		}
	}
}

func (p *parser) singleTarget() target {
	if p.take("(") {
		inner := p.target()
		p.expect(")")
		return inner
	}
	if _, reserved := constants[p.peek().text]; reserved {
		panic(p.expected("a name to assign to"))
	}
	name := p.name()
	if !p.take(".") {
		return func(f *frame, v any) { f.locals.Put(name, v) }
	}
	attribute := p.name()
	return func(f *frame, v any) {
		owner, ok := f.need(f.variable(name)).(*object)
		if !ok || owner.kind != namespace {
			f.fail("only a namespace can have its attributes set")
		}
		owner.Put(attribute, v)
	}
}

func (p *parser) set() statement {
	assign := p.target()
	var e expr
	if p.take("=") {
		e = p.tuple(p.expression)
	} else {
		e = p.filtered(p.take("|"), "endset")
	}
	return plain(func(f *frame) { assign(f, e(f)) })
}

// filtered reads filters, if there are any, and then the block whose text they take.
func (p *parser) filtered(hasFilter bool, end string) expr {
	var body block
	e := expr(func(f *frame) any { return f.capture(body) })
	for more := hasFilter; more; more = p.take("|") {
		p.link()
		e = p.filter(e)
	}
	body = p.body(end)
	return e
}

func (p *parser) with() statement {
	var targets []target
	var values []expr
	for p.peek().kind != tokenClose && (targets == nil || p.take(",")) {
		targets = append(targets, p.target())
		p.expect("=")
		values = append(values, p.expression())
	}
	body, _ := p.block("endwith")
	return func(f *frame) flow {
		inner := f.child()
		for i, assign := range targets {
			assign(inner, values[i](f))
		}
		return body.run(inner)
	}
}

// autoescape escapes nothing, as in Ansible.
func (p *parser) autoescape() statement {
	p.expression()
	body, _ := p.block("endautoescape")
	return func(f *frame) flow { return body.run(f.child()) }
}
