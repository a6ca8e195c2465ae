package jinja

import (
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pinhop/pinhop/internal/value"
)

// template is immutable, and shared by all who render its text.
type template struct {
	body     block
	blocks   map[string]*namedBlock
	uses     []Use
	newline  string
	newlines int // how many the source ends with
}

type templateKey struct {
	source string
	inline bool
	base   syntax
}

var templates, _ = lru.New[templateKey, *template](8192) // fails only for a size below one

// compiled parses a template. In one that is inline, as opposed to a file, backslashes in the
// strings of {{ }} stand for themselves.
func compiled(source string, inline bool, base syntax, origin value.Pos) *template {
	t, ok := templates.Get(templateKey{source, inline, base})
	if !ok {
		defer func() {
			if cause := recover(); cause != nil {
				f := asFailure(cause)
				panic(f.worded("Syntax error in template: " + f.message))
			}
		}()
		t = parse(source, inline, base, origin)
		templates.Add(templateKey{source, inline, base}, t)
	}
	return t
}

func trailingNewlines(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }

// restoreNewlines gives back those at the end that Jinja and trim_blocks took.
func (t *template) restoreNewlines(text string) string {
	return text + strings.Repeat(t.newline, max(0, t.newlines-trailingNewlines(strings.ReplaceAll(text[max(0, len(text)-2*t.newlines):], "\r", ""))))
}
