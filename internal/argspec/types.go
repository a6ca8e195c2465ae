package argspec

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// Type is one of Ansible's types of argument.
type Type string

// The types. A Path is text in which whoever knows the host expands ~ and $NAME. Raw is left as it is.
const (
	Str   Type = "str"
	Path  Type = "path"
	Bool  Type = "bool"
	Int   Type = "int"
	Float Type = "float"
	List  Type = "list"
	Dict  Type = "dict"
	Raw   Type = "raw"
)

var types = []string{"str", "path", "bool", "int", "float", "list", "dict", "raw", "json", "jsonarg", "bytes", "bits"}

func (t Type) name() string { return string(cmp.Or(t, Str)) }

// Convert returns v as this type, if it can be one.
func (t Type) Convert(v any) (any, bool) {
	text, isText := value.Hash(v).(string)
	switch t {
	case Raw:
		return v, true
	case "", Str, Path:
		if v == nil {
			return "", true
		}
		return value.Str(v), true
	case Bool:
		if n, isNumber := value.Float(v); isNumber {
			return n == 1, n == 0 || n == 1
		}
		return value.Bool(text)
	case Int, Float:
		return t.number(v, strings.TrimSpace(text), isText)
	case List:
		return toList(v, text, isText)
	case Dict:
		if isText {
			return toDict(text)
		}
		m, ok := v.(*value.Map)
		return m, ok
	case "bytes", "bits":
		size, err := new(jinja.Env).Eval("size | human_to_bytes(isbits=bits)", value.Pos{}, jinja.Over(value.MapOf("size", value.Unsafe(value.Str(v)), "bits", t == "bits"), nil))
		return size, err == nil
	}
	if isText { // JSON
		return strings.TrimSpace(text), true
	}
	_, isScalar := value.Text(v)
	return string(value.JSON{ASCII: true}.Append(nil, v)), !isScalar && v != nil
}

func (t Type) number(v any, text string, isText bool) (any, bool) {
	if n, ok := value.ParseInt(text, 10); isText && ok {
		v = n
	} else if f, err := strconv.ParseFloat(text, 64); isText && err == nil {
		v = f
	}
	f, ok := value.Float(v)
	if t == Float {
		return f, ok
	} else if n, whole := value.Big(v); whole {
		return value.Integer(n), true
	}
	return int64(f), ok && f == math.Trunc(f) && math.Abs(f) < 1<<62
}

func toList(v any, text string, isText bool) (any, bool) {
	if items, ok := value.Items(v); ok {
		return &value.List{Items: items}, true
	} else if isText {
		return value.ListOf(strings.Split(text, ",")), true
	}
	text, ok := value.Text(v)
	return value.ListOf([]string{text}), ok
}

// toDict reads JSON, a Python literal, or KEY=VALUE pairs.
func toDict(text string) (any, bool) {
	if strings.HasPrefix(text, "{") {
		parsed, err := value.ParseJSON(text, "")
		if err != nil {
			parsed = value.ParseLiteral(text)
		}
		m, ok := parsed.(*value.Map)
		return m, ok
	}
	pairs, err := words.SplitAt(text, ", ")
	m := new(value.Map)
	for _, pair := range pairs {
		key, v, ok := strings.Cut(pair, "=")
		if m.Put(key, v); !ok {
			return nil, false
		}
	}
	return m, err == nil && len(pairs) > 0
}
