package value

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// Str is Python's str.
func Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Unsafe:
		return string(v)
	case Vaulted:
		return string(v)
	case Time:
		return v.ISO(" ")
	case Delta:
		return v.String()
	}
	return Repr(v)
}

// TypeName returns the name of a value's type in Python, or "" for what is no value.
func TypeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case string, Unsafe:
		return "str"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Map:
		return "dict"
	case Time:
		if v.DateOnly {
			return "date"
		}
		return "datetime"
	case Delta:
		return "timedelta"
	}
	return ""
}

// Strs returns the Str of each value.
func Strs(values []any) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = Str(v)
	}
	return texts
}

// Repr is Python's repr.
func Repr(v any) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return formatFloat(v)
	case string, Unsafe, Vaulted:
		return quote(Str(v))
	case Time:
		return v.repr()
	case *Map:
		for _, e := range v.Entries() {
			parts = append(parts, Repr(e.Key)+": "+Repr(e.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case *List:
		for _, item := range v.Items {
			parts = append(parts, Repr(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Tuple:
		inner := Repr(&List{Items: v})
		if inner = inner[1 : len(inner)-1]; len(v) == 1 {
			inner += ","
		}
		return "(" + inner + ")"
	}
	return fmt.Sprint(v)
}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size < 1e-4 && f != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func quote(text string) string {
	mark := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = '"'
	}
	var out strings.Builder
	out.WriteRune(mark)
	for _, r := range text {
		switch i := strings.IndexRune("\n\r\t", r); {
		case r == mark || r == '\\':
			out.WriteString(`\` + string(r))
		case i >= 0:
			out.WriteString(`\` + "nrt"[i:i+1])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(hexEscape(r, "x"))
		}
	}
	out.WriteRune(mark)
	return out.String()
}

// hexEscape writes a character as Python and YAML do. Verb is the case of its digits.
func hexEscape(r rune, verb string) string {
	switch {
	case r <= 0xff:
		return fmt.Sprintf(`\x%02`+verb, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04`+verb, r)
	}
	return fmt.Sprintf(`\U%08`+verb, r)
}
