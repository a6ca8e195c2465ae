package value

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// YAML says how to write YAML, with the choices and the layout of PyYAML's dump. yaml.v3 cannot
// fold lines or leave a list unindented, and files that templates write must match to the byte.
type YAML struct {
	Indent, Width int // zero for the defaults, 2 and 80
	Flow          Flow
	KeepOrder     bool
	ASCII         bool
	Start, End    bool // write --- and ...
	Quote         byte // ' or " for every scalar, or zero
}

// Flow says which lists and maps go in brackets.
type Flow int

// The choices of Flow.
const (
	FlowNever Flow = iota
	FlowInnermost
	FlowAlways
)

type yamlWriter struct {
	YAML
	out    []byte
	column int
	// fresh is set while the line holds nothing but indentation and dashes.
	fresh bool
}

// Append appends v to out as one document.
func (y YAML) Append(out []byte, v any) []byte {
	w := yamlWriter{YAML: y, out: out, fresh: true}
	if w.Indent < 2 || w.Indent > 9 {
		w.Indent = 2
	}
	if w.Width >= 0 && w.Width <= 2*w.Indent {
		w.Width = 80
	} else if w.Width < 0 {
		w.Width = 1 << 30
	}
	if w.Start {
		w.write("---")
	}
	if w.node(v, -1, false, false); w.column > 0 {
		w.out = append(w.out, '\n')
	}
	if w.End {
		w.out = append(w.out, "...\n"...)
	}
	return w.out
}

func (w *yamlWriter) write(text string) {
	w.out, w.column, w.fresh = append(w.out, text...), w.column+utf8.RuneCountInString(text), false
}

// word writes text, after a space unless the line or a bracket has just begun.
func (w *yamlWriter) word(text string) {
	if w.column > 0 && bytes.IndexByte([]byte(" [{"), w.out[len(w.out)-1]) < 0 {
		w.write(" ")
	}
	w.write(text)
}

func (w *yamlWriter) newline() { w.out, w.column, w.fresh = append(w.out, '\n'), 0, true }

// moveTo goes to a column, on a new line unless this one is still fresh.
func (w *yamlWriter) moveTo(column int) {
	if !w.fresh || w.column > column {
		w.newline()
	}
	for ; w.column < column; w.column++ {
		w.out = append(w.out, ' ')
	}
}

// node writes v within a collection whose items stand at the column outer, which is -1 at the top.
func (w *yamlWriter) node(v any, outer int, inFlow, inMap bool) {
	entries, isMap := w.members(v)
	inner := max(outer, 0) + w.Indent
	if entries == nil {
		w.scalar(v, inner, inFlow, false)
		return
	}
	innermost := w.Quote == 0
	for _, e := range entries {
		_, nestedList := Items(e.Value)
		_, nestedMap := e.Value.(*Map)
		innermost = innermost && !nestedList && !nestedMap
	}
	if inFlow || len(entries) == 0 || w.Flow == FlowAlways || w.Flow == FlowInnermost && innermost {
		w.flow(entries, isMap, inner)
		return
	}
	if outer < 0 || inMap && !isMap && !w.fresh {
		inner = max(outer, 0)
	}
	for _, e := range entries {
		if w.moveTo(inner); isMap {
			w.key(e.Key, inner, false)
		} else {
			w.write("-")
			w.fresh = true
		}
		w.node(e.Value, inner, false, isMap)
	}
}

// members returns nil for a scalar.
func (w *yamlWriter) members(v any) (entries []Entry, isMap bool) {
	entries = []Entry{}
	if m, ok := v.(*Map); ok && w.KeepOrder {
		return append(entries, m.Entries()...), true
	} else if ok {
		return append(entries, m.Sorted()...), true
	}
	items, ok := Items(v)
	if !ok {
		return nil, false
	}
	for _, item := range items {
		entries = append(entries, Entry{Value: item})
	}
	return entries, false
}

func (w *yamlWriter) flow(entries []Entry, isMap bool, inner int) {
	brackets := "[]"
	if isMap {
		brackets = "{}"
	}
	w.word(brackets[:1])
	for i, e := range entries {
		if i > 0 {
			w.write(",")
		}
		if w.column > w.Width {
			w.moveTo(inner)
		}
		if isMap {
			w.key(e.Key, inner, true)
		}
		w.node(e.Value, inner, true, isMap)
	}
	w.write(brackets[1:])
}

func (w *yamlWriter) key(key any, column int, inFlow bool) {
	const longest = 128
	name := Str(key)
	if len(name) <= longest && !strings.Contains(name, "\n") {
		w.scalar(key, column, inFlow, true)
		w.write(":")
		return
	}
	w.word("?")
	if w.scalar(key, column+w.Indent, inFlow, false); !inFlow {
		w.moveTo(column)
	}
	w.word(":")
	w.fresh = !inFlow
}

var (
	// Each matches text that cannot stand without quotes.
	notPlain       = lazyregexp.New("^$|^(---|\\.\\.\\.|[ #,\\[\\]{}&*!|>'\"%@`]|[-?]( |$))|:( |$)| #| $|\n|^(<<|=)$")
	notPlainInFlow = lazyregexp.New(`[,?\[\]{}:]`)
)

func (w *yamlWriter) scalar(v any, column int, inFlow, isKey bool) {
	text, tag := Str(v), ""
	switch v := v.(type) {
	case nil:
		text, tag = "null", "null"
	case bool:
		text, tag = strings.ToLower(text), "bool"
	case float64:
		if text, tag = strings.NewReplacer("inf", ".inf", "nan", ".nan").Replace(text), "float"; !strings.Contains(text, ".") {
			text = strings.Replace(text, "e", ".0e", 1)
		}
	case Time:
		tag = "timestamp"
	case Vaulted:
		w.vaulted(text, column)
		return
	default:
		if _, isInteger := Big(v); isInteger {
			tag = "int"
		}
	}

	_, readsAsText := plainScalar(text).(string)
	quote := w.Quote
	switch {
	case strings.ContainsFunc(text, w.needsEscape) || strings.Contains(text, " \n") || strings.Contains(text, "\n "):
		quote = '"'
	case quote == 0 && (notPlain().MatchString(text) || inFlow && notPlainInFlow().MatchString(text) || tag == "" && !readsAsText):
		quote = '\''
	}
	if quote != 0 && tag != "" {
		w.word("!")
	}
	w.folded([]rune(text), quote, column, !isKey)
}

func (w *yamlWriter) needsEscape(r rune) bool {
	return r != '\n' && (r < ' ' || r > '~' && (w.ASCII || r < 0xa0 || r > 0xfffd || r == 0xfeff || r == 0x2028 || r == 0x2029))
}

// folded writes text, and breaks the line at a lone space once it is past the width.
func (w *yamlWriter) folded(text []rune, quote byte, column int, mayFold bool) {
	const escaped, escapes = "\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029", `0abtnvfre"\N_LP`
	mark := strings.TrimLeft(string(quote), "\x00")
	w.word(mark)
	for i, r := range text {
		inside := i > 0 && i < len(text)-1
		switch {
		case r == ' ' && mayFold && inside && w.column > w.Width && text[i-1] != ' ' && (quote == '"' || text[i+1] != ' '):
			if w.moveTo(column); text[i+1] == ' ' {
				w.write(`\`)
			}
		case quote == '"' && (r == '\n' || r == '"' || r == '\\' || w.needsEscape(r)):
			if at := strings.IndexRune(escaped, r); at >= 0 {
				w.write(`\` + string(escapes[utf8.RuneCountInString(escaped[:at])]))
			} else {
				w.write(hexEscape(r, "X"))
			}
		case r == '\n':
			if i == 0 || text[i-1] != '\n' {
				w.newline()
			}
			if w.newline(); i == len(text)-1 || text[i+1] != '\n' {
				w.moveTo(column)
			}
		case r == '\'' && quote == '\'':
			w.write("''")
		default:
			w.write(string(r))
		}
	}
	w.write(mark)
}

func (w *yamlWriter) vaulted(text string, column int) {
	body, whole := strings.CutSuffix(text, "\n")
	if w.word("!vault |"); !whole {
		w.write("-")
	}
	for line := range strings.SplitSeq(body, "\n") {
		w.moveTo(column)
		w.write(line)
	}
}
