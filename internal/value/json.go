package value

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// In Ansible's JSON, a map with one of these keys stands for marked text.
const (
	unsafeKey  = "__ansible_unsafe"
	vaultedKey = "__ansible_vault"
)

// ParseJSON reads JSON, and keeps the order and the lines of its keys.
func ParseJSON(text, file string) (any, error) { return parseJSON(text, file, false) }

// MaxItems is the most values, or lines, that one answer of a host is taken apart into. Each takes many
// times the bytes that it was sent in.
const MaxItems = 4_000_000

// ParseReply is ParseJSON for what a host has sent. It has at most MaxItems values, and no vault, or
// a host could have the controller open one.
func ParseReply(text string) (any, error) { return parseJSON(text, "", true) }

func parseJSON(text, file string, fromHost bool) (any, error) {
	var syntax *json.SyntaxError
	if !json.Valid([]byte(text)) && errors.As(json.Unmarshal([]byte(notFinite().ReplaceAllStringFunc(text, asFinite)), new(any)), &syntax) {
		return nil, fault.At(Pos{file, 1 + strings.Count(text[:syntax.Offset], "\n")}, "this is not valid JSON: %v", syntax)
	}
	r := jsonReader{rest: text, pos: Pos{file, 1}, fromHost: fromHost}
	if v := r.value(0); r.err == nil {
		return v, nil
	}
	return nil, r.err
}

// notFinite matches the numbers that Python's JSON has besides, and the strings that could hide them.
var notFinite = lazyregexp.New(`"(?:\\.|[^"\\])*"|NaN|-?Infinity`)

func asFinite(found string) string {
	if found[0] == '"' {
		return found
	}
	return "[" + strings.Repeat(" ", len(found)-2) + "]"
}

// jsonReader walks text that is known to be valid, several times as fast as json.Decoder's tokens.
type jsonReader struct {
	rest string
	pos  Pos
	err  error

	fromHost bool
	values   int
}

// peek passes over all that lies between two values.
func (r *jsonReader) peek() byte {
	for ; strings.IndexByte(" \t\r\n,:", r.rest[0]) >= 0; r.rest = r.rest[1:] {
		if r.rest[0] == '\n' {
			r.pos.Line++
		}
	}
	return r.rest[0]
}

func (r *jsonReader) take(n int) (text string) {
	text, r.rest = r.rest[:n], r.rest[n:]
	return text
}

func (r *jsonReader) value(depth int) any {
	if r.values++; depth > maxDepth {
		r.err = tooDeep(r.pos)
		return nil
	} else if r.fromHost && r.values > MaxItems {
		r.err = fault.New("the host's answer has more than %d values", MaxItems)
		return nil
	}
	switch r.peek() {
	case '"':
		return r.text()
	case '[':
		list := new(List)
		for r.take(1); r.peek() != ']'; {
			if list.Items = append(list.Items, r.value(depth+1)); r.err != nil {
				return nil
			}
		}
		r.take(1)
		return list
	case '{':
		m := new(Map)
		for r.take(1); r.peek() != '}'; {
			pos, key := r.pos, r.text()
			if m.Set(Entry{key, r.value(depth + 1), pos}); r.err != nil {
				return nil
			}
		}
		r.take(1)
		if text, ok := m.Value(unsafeKey).(string); ok {
			return Unsafe(text)
		} else if text, ok := m.Value(vaultedKey).(string); ok && r.fromHost {
			return Unsafe(text)
		} else if ok {
			return Vaulted(text)
		}
		return m
	}
	end := strings.IndexAny(r.rest, " \t\r\n,]}")
	if end < 0 {
		end = len(r.rest)
	}
	word := r.take(end)
	if word[0] <= 'N' && strings.ContainsAny(word, ".eENI") {
		f, _ := strconv.ParseFloat(word, 64) // one that is too large is infinite, as in Python
		return f
	}
	return plainScalar(word)
}

func (r *jsonReader) text() (text string) {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.take(end + 1)
	if !escaped {
		return quoted[1:end]
	}
	_ = json.Unmarshal([]byte(quoted), &text) // it is valid
	return text
}
