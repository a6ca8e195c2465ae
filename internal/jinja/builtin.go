package jinja

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// call holds arguments as expressions return them.
type call struct {
	positional []any
	named      *value.Map
}

func (c *call) set(name string, v any) {
	if c.named == nil {
		c.named = new(value.Map)
	}
	c.named.Put(name, v)
}

type function struct {
	name string
	call func(*frame, call) any
}

func (f *frame) invoke(target any, c call) any {
	if l, ok := target.(*loop); ok && l.again != nil && len(c.positional) == 1 {
		return l.again(c.positional[0])
	}
	callee, ok := target.(*function)
	if !ok {
		f.fail("a %s cannot be called", typeName(target))
	}
	return callee.call(f, c)
}

// builtins maps signatures to their code. A signature is Python's, with other names for the same
// after a bar, as in "default|d(v?, fallback?=”)". A mark says how an argument arrives:
//
//	none  settled
//	~     defined, but its parts may not be, and it is not a copy
//	?     possibly undefined
//	!     as the expression returned it
type builtins map[string]func(*args) any

type builtin struct {
	// kind is its table's, and empty for a plugin.
	kind, name string
	code       func(*args) any
	signature  func() *signature
}

type signature struct {
	fixed       []formal
	rest, named *formal
}

type formal struct {
	name, mark string
	fallback   any
	required   bool
}

var formalSyntax = lazyregexp.New(`(\**)(\w+)([~?!]?)(?:=('[^']*'|[^,]+))?`)

func parseSignature(text string) *signature {
	s := new(signature)
	for _, m := range formalSyntax().FindAllStringSubmatch(text, -1) {
		switch p := (formal{m[2], m[3], value.ParseLiteral(m[4]), m[4] == ""}); m[1] {
		case "*":
			s.rest = &p
		case "**":
			s.named = &p
		default:
			s.fixed = append(s.fixed, p)
		}
	}
	return s
}

// table holds the filters, the tests, the globals or one type's methods.
type table struct {
	kind   string
	byName map[string]*builtin
}

var (
	filters   = newTable("filter", nil)
	tests     = newTable("test", nil)
	globals   = newTable("function", nil)
	methodsOf = map[string]*table{}
)

func newTable(kind string, all builtins) *table {
	t := &table{kind, map[string]*builtin{}}
	t.add("", all)
	return t
}

// add lists builtins under their short names, and under the full ones in each of some collections.
func (t *table) add(collections string, all builtins) {
	for text, code := range all {
		names, parameters, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
		signature := sync.OnceValue(func() *signature { return parseSignature(parameters) })
		for name := range strings.SplitSeq(names, "|") {
			t.byName[name] = &builtin{t.kind, name, code, signature}
			for collection := range strings.FieldsSeq(collections) {
				t.byName[collection+"."+name] = t.byName[name]
			}
		}
	}
}

func (t *table) find(name string) *builtin {
	if t == nil {
		return nil
	}
	return t.byName[value.ShortName(name)]
}

func (t *table) names() []string { return slices.Sorted(maps.Keys(t.byName)) }

// apply runs a filter or a test. One that meets an undefined value is undefined itself, so that a
// default further on can take its place.
func (b *builtin) apply(f *frame, c call) any {
	v := f.attempt(func() any { return b.call(f, c) })
	if failed, ok := v.(*failure); ok && !failed.undefined && !failed.final {
		v = f.secondOpinion(b, c, failed)
	}
	if failed, ok := v.(*failure); ok && !failed.undefined {
		panic(failed)
	}
	return v
}

func (b *builtin) call(f *frame, c call) any {
	s := b.signature()
	a := &args{frame: f, name: b.name, signature: s, v: make([]any, len(s.fixed)), named: c.named}
	f.spend(loopCost / 2)
	for i, p := range s.fixed {
		switch e, given := a.named.Get(p.name); {
		case i < len(c.positional):
			a.require(!given, "%s is given twice", p.name)
			a.v[i] = p.receive(f, c.positional[i])
		case given:
			a.v[i], a.named = p.receive(f, e.Value), a.named.Clone()
			a.named.Delete(p.name)
		default:
			a.require(!p.required, "%s is missing", p.name)
			a.v[i] = p.fallback
		}
	}
	for _, v := range c.positional[min(len(c.positional), len(s.fixed)):] {
		a.require(s.rest != nil, "there are too many arguments")
		a.rest = append(a.rest, s.rest.receive(f, v))
	}
	surplus := a.named
	a.named = new(value.Map)
	for _, e := range surplus.Entries() {
		a.require(s.named != nil, "it has no option %q", e.Name())
		a.named.Put(e.Key, s.named.receive(f, e.Value))
	}
	return a.result(b.code(a))
}

func (p *formal) receive(f *frame, v any) any {
	switch p.mark {
	case "~":
		return f.need(v)
	case "?":
		return f.maybe(v)
	case "!":
		return v
	}
	return f.settle(v)
}

// args are a builtin's, in the order of its signature.
type args struct {
	*frame
	name      string
	signature *signature
	v, rest   []any
	named     *value.Map
}

// result lets a builtin return an int or a slice, and holds what it made to the limits.
func (a *args) result(v any) any {
	switch v := v.(type) {
	case int:
		return int64(v)
	case string:
		a.roomFor(len(v), 1)
	case []string:
		a.roomForItems(len(v), 1)
		return value.ListOf(v)
	case []any:
		a.roomForItems(len(v), 1)
		return &value.List{Items: v}
	}
	return v
}

func (a *args) require(holds bool, format string, values ...any) {
	if !holds {
		a.fail(a.name+": "+format, values...)
	}
}

// check raises an error that quotes no value.
func (a *args) check(err error) {
	if err != nil {
		a.fail("%s: %v", a.name, err)
	}
}

// text returns an argument that must be a string.
func (a *args) text(i int) string {
	text, ok := a.v[i].(string)
	if !ok {
		a.require(false, "%s must be a str, not a %s", a.signature.fixed[i].name, typeName(a.v[i]))
	}
	return text
}

// textOr is text for an argument that may be None.
func (a *args) textOr(i int, otherwise string) string {
	if a.v[i] == nil {
		return otherwise
	}
	return a.text(i)
}

func (a *args) printed(i int) string { return a.str(a.v[i]) }
func (a *args) whole(i int) int      { return a.integer(a.v[i]) }
func (a *args) flag(i int) bool      { return a.truth(a.v[i]) }
func (a *args) list(i int) []any     { return a.items(a.v[i]) }

func (a *args) wholeOr(i, otherwise int) int {
	return a.integer(cmp.Or[any](a.v[i], int64(otherwise)))
}

func (a *args) number(i int) float64 {
	f, ok := value.Float(a.v[i])
	a.require(ok, "%s must be a number, not a %s", a.signature.fixed[i].name, typeName(a.v[i]))
	return f
}

// take returns a keyword argument that the signature does not name, and strikes it off.
func (a *args) take(name string, fallback any) any {
	e, given := a.named.Get(name)
	if !given {
		return fallback
	}
	a.named.Delete(name)
	return e.Value
}

// option is take for the last such argument, after which none may be left.
func (a *args) option(name string, fallback any) any {
	v := a.take(name, fallback)
	a.require(a.named.Len() == 0, "its only option is %s", name)
	return v
}

// choice returns an argument that must be one of some words.
func (a *args) choice(i int, words string) string {
	word := a.printed(i)
	a.require(slices.Contains(strings.Fields(words), word), "%s must be one of: %s", a.signature.fixed[i].name, words)
	return word
}
