package jinja

import (
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

type parser struct {
	tokens []token
	origin value.Pos
	t      *template

	nesting, links, loops int
	used                  map[string]bool // names, within the macro being read
}

func parse(source string, inline bool, base syntax, origin value.Pos) *template {
	tokens, syntax := lex(source, inline, base, origin)
	t := &template{blocks: map[string]*namedBlock{}, newline: syntax.newline, newlines: trailingNewlines(source)}
	p := parser{tokens: tokens, origin: origin, t: t, used: map[string]bool{}}
	t.body, _ = p.block()
	for i := 0; i+2 < len(tokens); i++ {
		if name, isText := tokens[i+2].literal.(string); isText && tokens[i].is("lookup", "query", "q") && tokens[i+1].is("(") {
			t.uses = append(t.uses, Use{Kind: "lookup", Name: name, tag: tokens[i].tag})
		}
	}
	return t
}

// onlyIfReached is for the filters and tests under an `if`, which, as in Jinja, need not exist until then.
func (p *parser) onlyIfReached(from int) {
	for i := from; i < len(p.t.uses); i++ {
		p.t.uses[i].Certain = false
	}
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) advance() token {
	t := p.tokens[0]
	if t.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) place() place { return place{p.origin, p.peek().tag} }

func (t token) is(words ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(words, t.text)
}

// take consumes a series of names or operators, if all of it comes next.
func (p *parser) take(series ...string) bool {
	for i, word := range series {
		if !p.tokens[i].is(word) {
			return false
		}
	}
	p.tokens = p.tokens[len(series):]
	return true
}

func (p *parser) expected(what string) *failure {
	switch t := p.peek(); t.kind {
	case tokenName, tokenOperator:
		return p.place().failure("expected %s, not %q", what, t.text)
	case tokenLiteral:
		return p.place().failure("expected %s, not a literal", what)
	}
	return p.place().failure("expected %s before the end of the tag", what)
}

func (p *parser) expect(word string) {
	if !p.take(word) {
		panic(p.expected(`"` + word + `"`))
	}
}

func (p *parser) name() string {
	if p.peek().kind != tokenName {
		panic(p.expected("a name"))
	}
	return p.advance().text
}

func (p *parser) closeTag() {
	if p.peek().kind != tokenClose {
		panic(p.expected("the end of the tag"))
	}
	p.advance()
}

// series reads items with commas between them, up to a closing bracket.
func (p *parser) series(closing string, item func()) {
	for !p.take(closing) {
		if item(); !p.take(",") {
			p.expect(closing)
			return
		}
	}
}

// deeper and link keep the closures shallow enough for the stack.
func (p *parser) deeper() (leave func()) {
	if p.nesting++; p.nesting > maxNesting {
		panic(p.place().failure("the template is nested more than %d deep", maxNesting))
	}
	return func() { p.nesting-- }
}

func (p *parser) link() {
	if p.links++; p.links > maxLinks {
		panic(p.place().failure("the tag has more than %d operators", maxLinks))
	}
}
