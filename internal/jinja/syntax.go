package jinja

import (
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// syntax is what a #jinja2: header can change.
type syntax struct {
	open, close        [3]string // by kind of tag
	trim, lstrip, keep bool
	newline            string
}

const (
	printTag = iota
	statementTag
	commentTag
)

var usual = syntax{open: [3]string{"{{", "{%", "{#"}, close: [3]string{"}}", "%}", "#}"}, trim: true, newline: "\n"}

// set changes one setting, and reports whether it could.
func (s *syntax) set(name, text string) bool {
	texts := map[string]*string{"newline_sequence": &s.newline}
	for kind, name := range []string{"variable", "block", "comment"} {
		texts[name+"_start_string"], texts[name+"_end_string"] = &s.open[kind], &s.close[kind]
	}
	switches := map[string]*bool{"trim_blocks": &s.trim, "lstrip_blocks": &s.lstrip, "keep_trailing_newline": &s.keep}
	switch truth, isBool := value.Bool(text); {
	case texts[name] != nil && text != "":
		*texts[name] = text
	case switches[name] != nil && isBool:
		*switches[name] = truth
	default:
		return false
	}
	return true
}

// withHeader returns the syntax of a template, and the template without its header.
func (s syntax) withHeader(source string, origin value.Pos) (_ syntax, rest string) {
	header, found := strings.CutPrefix(source, "#jinja2:")
	if !found {
		return s, source
	}
	header, rest, _ = strings.Cut(header, "\n")
	at := place{origin, &tag{1, "#jinja2:" + header}}
	for setting := range strings.SplitSeq(header, ",") {
		name, written, _ := strings.Cut(setting, ":")
		if name = strings.TrimSpace(name); !s.set(name, value.Str(value.ParseLiteral(strings.TrimSpace(written)))) {
			panic(at.failure("the header cannot set %q to that", name))
		}
	}
	return s, rest
}
