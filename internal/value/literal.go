package value

import (
	"regexp"
	"strconv"
	"strings"
)

// ParseLiteral reads text as a Python literal, as Ansible reads the values of an INI inventory.
// Text that is not one is returned as it is.
func ParseLiteral(text string) any {
	p := literalParser{rest: text}
	v, ok := p.value(0)
	if ok && p.take(",") {
		var more []any
		more, ok = p.items("", 0)
		v = append([]any{v}, more...)
	}
	if !ok || !p.take("") {
		return text
	}
	return v
}

type literalParser struct{ rest string }

// take consumes token if it comes next. The empty token is the end of the text, or a comment.
func (p *literalParser) take(token string) bool {
	p.rest = strings.TrimLeft(p.rest, " \t")
	if token == "" {
		return p.rest == "" || p.rest[0] == '#'
	}
	rest, found := strings.CutPrefix(p.rest, token)
	p.rest = rest
	return found
}

func (p *literalParser) value(depth int) (any, bool) {
	switch {
	case depth > maxDepth || p.take(""):
		return nil, false
	case p.take("True"):
		return true, true
	case p.take("False"):
		return false, true
	case p.take("None"):
		return nil, true
	case p.take("["):
		return p.items("]", depth)
	case p.take("("):
		return p.tuple(depth)
	case p.take("{"):
		return p.dict(depth)
	case p.atString():
		return p.strings()
	}
	return p.number()
}

func (p *literalParser) items(end string, depth int) ([]any, bool) {
	list := []any{}
	for !p.take(end) {
		item, ok := p.value(depth + 1)
		if !ok {
			return nil, false
		}
		list = append(list, item)
		if !p.take(",") {
			return list, p.take(end)
		}
	}
	return list, true
}

func (p *literalParser) tuple(depth int) (any, bool) {
	if p.take(")") {
		return []any{}, true
	}
	first, ok := p.value(depth + 1)
	if !ok || !p.take(",") {
		return first, ok && p.take(")")
	}
	more, ok := p.items(")", depth)
	return append([]any{first}, more...), ok
}

func (p *literalParser) dict(depth int) (any, bool) {
	m := new(Map)
	for !p.take("}") {
		key, _ := p.value(depth + 1)
		name, ok := Text(key)
		if !ok || !p.take(":") {
			return nil, false
		}
		v, ok := p.value(depth + 1)
		if !ok {
			return nil, false
		}
		m.Set(Entry{Key: name, Value: v})
		if !p.take(",") {
			return m, p.take("}")
		}
	}
	return m, true
}

func (p *literalParser) atString() bool {
	return !p.take("") && (p.rest[0] == '"' || p.rest[0] == '\'')
}

// strings reads one quoted string, or several in a row, which Python joins.
func (p *literalParser) strings() (any, bool) {
	var out strings.Builder
	for p.atString() {
		quote, rest := p.rest[0], p.rest[1:]
		for rest != "" && rest[0] != quote {
			r, _, tail, err := strconv.UnquoteChar(rest, quote)
			switch {
			case err == nil:
				out.WriteRune(r)
			case strings.HasPrefix(rest, `\"`), strings.HasPrefix(rest, `\'`):
				out.WriteByte(rest[1])
				tail = rest[2:]
			default: // Python keeps the backslash of an unknown escape
				out.WriteByte(rest[0])
				tail = rest[1:]
			}
			rest = tail
		}
		if rest == "" {
			return nil, false
		}
		p.rest = rest[1:]
	}
	return out.String(), true
}

var (
	pythonFloat = regexp.MustCompile(`^[-+]?((\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?|\d[\d_]*[eE][-+]?\d+)`)
	pythonInt   = regexp.MustCompile(`^[-+]?(0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|0+|[1-9][\d_]*)`)
)

func (p *literalParser) number() (any, bool) {
	if !startsLikeNumber(p.rest) {
		return nil, false
	}
	if text := pythonFloat.FindString(p.rest); text != "" {
		p.rest = p.rest[len(text):]
		f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		return f, err == nil
	}
	text := pythonInt.FindString(p.rest)
	p.rest = p.rest[len(text):]
	n, err := strconv.ParseInt(text, 0, 64)
	return n, err == nil
}
