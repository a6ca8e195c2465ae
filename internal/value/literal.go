package value

import (
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// ParseLiteral reads text as a Python literal, as Ansible reads the values of an INI inventory.
// Text that is not one is returned as it is.
func ParseLiteral(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] > '0' {
		return n
	} else if strings.Count(text, ".") == 3 && strings.Trim(text, ".0123456789") == "" { // an IP address
		return text
	}
	p := literalParser{rest: text}
	v, ok := p.value(0)
	if ok && p.take(",") {
		var more []any
		more, ok = p.items("", 0)
		v = &List{Items: append([]any{v}, more...)}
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
		items, ok := p.items("]", depth)
		return &List{Items: items}, ok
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
		return new(List), true
	}
	first, ok := p.value(depth + 1)
	if !ok || !p.take(",") {
		return first, ok && p.take(")")
	}
	more, ok := p.items(")", depth)
	return &List{Items: append([]any{first}, more...)}, ok
}

func (p *literalParser) dict(depth int) (any, bool) {
	m := new(Map)
	for !p.take("}") {
		key, ok := p.value(depth + 1)
		if _, isText := Text(key); !ok || !isText {
			return nil, false
		} else if !p.take(":") { // a set, which Ansible shows as a list
			p.take(",")
			more, ok := p.items("}", depth)
			return &List{Items: append([]any{key}, more...)}, ok && m.Len() == 0
		}
		v, ok := p.value(depth + 1)
		if !ok {
			return nil, false
		}
		m.Put(key, v)
		if !p.take(",") {
			return m, p.take("}")
		}
	}
	return m, true
}

var stringStart = lazyregexp.New(`^(?i)(u|br?|rb?)?['"]`)

func (p *literalParser) atString() bool {
	return !p.take("") && strings.ContainsAny(p.rest[:min(3, len(p.rest))], `'"`) && stringStart().MatchString(p.rest)
}

// strings reads one quoted string, or several in a row, which Python joins.
func (p *literalParser) strings() (any, bool) {
	var out strings.Builder
	for first := stringStart().FindString(p.rest); p.atString(); {
		opening := stringStart().FindString(p.rest)
		quoted := p.rest[len(opening)-1:]
		body, rest, closed := CutQuoted(quoted)
		if triple := strings.Repeat(quoted[:1], 3); strings.HasPrefix(quoted, triple) {
			body, rest, closed = strings.Cut(quoted[3:], triple)
		}
		if !closed || strings.ContainsAny(first, "bB") != strings.ContainsAny(opening, "bB") { // bytes and text do not join
			return nil, false
		}
		if p.rest = rest; !strings.ContainsAny(opening, "rR") {
			body = Unescape(body)
		}
		out.WriteString(body)
	}
	return out.String(), true
}

// CutQuoted returns what lies between the quotation mark that text starts with and its partner.
func CutQuoted(text string) (body, rest string, closed bool) {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return text[1:i], text[i+1:], true
		}
	}
	return "", "", false
}

var escape = lazyregexp.New(`(?s)\\([0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)

// Unescape reads the backslashes in a Python string. Those of unknown escapes stay.
func Unescape(body string) string {
	if !strings.Contains(body, `\`) {
		return body
	}
	return escape().ReplaceAllStringFunc(body, func(found string) string {
		if code, err := strconv.ParseInt(found[1:], 8, 32); err == nil {
			return string(rune(code))
		}
		if i := strings.IndexByte("\n'\"", found[1]); i >= 0 {
			return []string{"", "'", `"`}[i]
		}
		if r, _, _, err := strconv.UnquoteChar(found, 0); err == nil {
			return string(r)
		}
		return found
	})
}

var (
	pythonFloat = lazyregexp.New(strings.ReplaceAll(`^([-+] *)?((D\.(D)?|\.D)([eE][-+]?D)?|D[eE][-+]?D)`, "D", `\d(_?\d)*`))
	pythonInt   = lazyregexp.New(`^([-+] *)?(0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|0[0_]*|[1-9][\d_]*)`)
)

func (p *literalParser) number() (any, bool) {
	if !startsLikeNumber(p.rest) {
		return nil, false
	}
	if text := pythonFloat().FindString(p.rest); text != "" {
		p.rest = p.rest[len(text):]
		f, _ := strconv.ParseFloat(strings.NewReplacer("_", "", " ", "").Replace(text), 64) // one that is too large is infinite
		return f, true
	}
	text := pythonInt().FindString(p.rest)
	p.rest = p.rest[len(text):]
	return ParseInt(strings.ReplaceAll(text, " ", ""), 0)
}
