package value

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
)

// JSON says how to write JSON, with the choices of Python's json.dumps.
type JSON struct {
	// Indent is one level's. It counts only with Lines, which puts each item on a line of its own.
	Indent string
	Lines  bool
	// Comma and Colon are the separators. The defaults are Python's.
	Comma, Colon    string
	SortKeys, ASCII bool
	// Marks keeps Unsafe text marked, as Ansible's own programs expect it.
	Marks bool
}

// Append appends v to out.
func (j JSON) Append(out []byte, v any) []byte {
	if j.Colon == "" {
		if j.Comma, j.Colon = ", ", ": "; j.Lines {
			j.Comma = ","
		}
	}
	return j.append(out, v, 0)
}

func (j *JSON) append(out []byte, v any, depth int) []byte {
	switch v := v.(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, v)
	case int64:
		return strconv.AppendInt(out, v, 10)
	case *big.Int:
		return v.Append(out, 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return append(out, strings.NewReplacer("nan", "NaN", "inf", "Infinity").Replace(Repr(v))...)
		}
		return append(out, Repr(v)...)
	case Time:
		return j.text(out, v.ISO("T"))
	case Vaulted:
		return j.append(out, MapOf(vaultedKey, string(v)), depth)
	case Unsafe:
		if j.Marks {
			return j.append(out, MapOf(unsafeKey, string(v)), depth)
		}
	case *List, Tuple:
		items, _ := Items(v)
		out = append(out, '[')
		for i, item := range items {
			out = j.append(j.before(out, i, depth+1), item, depth+1)
		}
		return j.close(out, len(items), depth, ']')
	case *Map:
		entries := v.Entries()
		if j.SortKeys {
			entries = v.Sorted()
		}
		out = append(out, '{')
		for i, e := range entries {
			key, isText := e.Key.(string)
			if !isText {
				key = strings.Trim(string(j.append(nil, e.Key, 0)), `"`)
			}
			out = j.append(append(j.text(j.before(out, i, depth+1), key), j.Colon...), e.Value, depth+1)
		}
		return j.close(out, len(entries), depth, '}')
	}
	return j.text(out, Str(v))
}

func (j *JSON) before(out []byte, i, depth int) []byte {
	if i > 0 {
		out = append(out, j.Comma...)
	}
	if j.Lines {
		out = append(out, '\n')
		for range depth {
			out = append(out, j.Indent...)
		}
	}
	return out
}

func (j *JSON) close(out []byte, items, depth int, bracket byte) []byte {
	if items > 0 {
		out = j.before(out, 0, depth)
	}
	return append(out, bracket)
}

func (j *JSON) text(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r >= ' ' && r <= '~':
			out = append(out, byte(r))
		case strings.ContainsRune("\n\r\t\b\f", r):
			out = append(out, '\\', "nrtbf"[strings.IndexRune("\n\r\t\b\f", r)])
		case r < ' ' || j.ASCII:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		default:
			out = append(out, string(r)...)
		}
	}
	return append(out, '"')
}
