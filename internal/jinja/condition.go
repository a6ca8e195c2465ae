package jinja

import (
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// Eval returns the value of an expression that is written without braces, as Render would.
func (env *Env) Eval(expression string, at value.Pos, vars Vars) (v any, err error) {
	f := env.start(vars)
	defer catch(&err)
	return f.export(f.settle(f.bare(expression, at))), nil
}

// Holds reports whether a condition is true. It is a value as `when` takes it, but not a list.
func (env *Env) Holds(condition any, at value.Pos, vars Vars) (truth bool, err error) {
	f := env.start(vars)
	defer catch(&err)
	f.at = place{origin: at}
	if marked, ok := condition.(value.Unsafe); ok {
		condition, f.tainted = string(marked), true
	}
	text, isText := condition.(string)
	if isText && !f.tainted {
		if text = joinQuotedTemplates(text); value.IsTemplate(quoted().ReplaceAllString(text, "")) {
			condition = f.view.inline(condition.(string), at)
			text, isText = f.need(condition).(string)
		}
	}
	switch word, isWord := value.Bool(text); {
	case !isText:
		return condition == nil || f.truth(condition), nil
	case strings.TrimSpace(text) == "":
		return true, nil
	case f.tainted && isWord:
		return word, nil
	case f.tainted && !harmless().MatchString(text):
		f.at = place{origin: at}
		err := f.at.failure("text from a host or a lookup would become part of this condition")
		err.hint = "write the condition without {{ }}"
		panic(err)
	}
	return f.truth(f.bare(text, at)), nil
}

var (
	quoted = lazyregexp.New(`(?s)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`)
	// harmless matches comparisons of numbers and truth values, which can call and read nothing.
	harmless = lazyregexp.New(`^(?:[\s\d<>=!().-]|\b(?:[Tt]rue|[Ff]alse|and|or|not)\b)*$`)
	// inQuotes matches a string, and takes each {{ }} in it as one piece, whatever quotes that holds.
	inQuotes = lazyregexp.New(`(?s)\{\{.*?\}\}|'(?:\{\{.*?\}\}|\\.|[^'\\])*'|"(?:\{\{.*?\}\}|\\.|[^"\\])*"`)
	printed  = lazyregexp.New(`(?s)\{\{(.*?)\}\}`)
)

// joinQuotedTemplates turns 'a{{ b }}' into ('a' ~ (b) ~ ”), in which b's value stays data.
func joinQuotedTemplates(expression string) string {
	if !strings.Contains(expression, "{{") {
		return expression
	}
	return inQuotes().ReplaceAllStringFunc(expression, func(found string) string {
		if mark := found[:1]; mark != "{" && printed().MatchString(found) {
			return "(" + printed().ReplaceAllString(found, mark+" ~ ($1) ~ "+mark) + ")"
		}
		return found
	})
}

// compiledBare parses an expression. Its strings take escapes, as in a file.
func compiledBare(expression string, at value.Pos) *template {
	return compiled("{{ "+expression+" }}", false, usual, at)
}

func (f *frame) bare(expression string, at value.Pos) any {
	inner := f.below(at, new(output))
	inner.template(compiledBare(expression, at))
	if inner.out.pieces > 1 {
		f.fail("expected one expression")
	}
	return inner.out.only
}
