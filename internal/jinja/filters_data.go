package jinja

import (
	"encoding/base64"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

const (
	// The last of these concern values that are decrypted before any filter sees them.
	jsonOptions = "ensure_ascii=True, separators=None, allow_nan=True, check_circular=True, skipkeys=False, preprocess_unsafe=None, vault_to_text=None)"
	yamlOptions = "sort_keys=True, width=80, allow_unicode=True, explicit_start=False, explicit_end=False, default_style=None)"
)

var notBase64 = lazyregexp.New(`[^A-Za-z0-9+/]`)

func init() {
	filters.add("", builtins{
		"to_json(v, indent=None, sort_keys=False, " + jsonOptions:  toJSON,
		"to_nice_json(v, indent=4, sort_keys=True, " + jsonOptions: toJSON,
		"tojson(v, indent=None)": func(a *args) any {
			text := string(a.jsonStyle(value.JSON{SortKeys: true, ASCII: true}).Append(nil, a.v[0]))
			return markup(strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(text))
		},
		"to_yaml(v, indent=2, default_flow_style=None, " + yamlOptions:       toYAML,
		"to_nice_yaml(v, indent=4, default_flow_style=False, " + yamlOptions: toYAML,

		"from_json(s)": func(a *args) any { return a.parsed(value.ParseJSON(a.text(0), "its input")) },
		"from_yaml(s)": func(a *args) any {
			if text, ok := a.v[0].(string); ok {
				return a.parsed(value.ParseYAML(text, "its input", nil))
			}
			return a.v[0]
		},
		"from_yaml_all(s)": func(a *args) any {
			if text, ok := a.v[0].(string); ok || a.v[0] == nil {
				return a.parsed(value.ParseYAMLStream(text, "its input"))
			}
			return a.v[0]
		},

		"b64encode(s, encoding='utf-8', urlsafe=False)": func(a *args) any {
			data := a.printed(0)
			if c := codec(a, 1); c != nil {
				var err error
				data, err = c.NewEncoder().String(data)
				a.check(err)
			}
			if a.flag(2) {
				return base64.URLEncoding.EncodeToString([]byte(data))
			}
			return base64.StdEncoding.EncodeToString([]byte(data))
		},
		"b64decode(s, encoding='utf-8', urlsafe=False)": func(a *args) any {
			text := a.printed(0)
			if a.flag(2) {
				text = strings.NewReplacer("-", "+", "_", "/").Replace(text)
			}
			data, err := base64.RawStdEncoding.DecodeString(notBase64().ReplaceAllString(text, ""))
			if c := codec(a, 1); c != nil && err == nil {
				data, err = c.NewDecoder().Bytes(data)
			}
			a.check(err)
			return string(data)
		},
	})
}

// codec returns the encoding that an argument names, or nil for UTF-8.
func codec(a *args, i int) encoding.Encoding {
	c, known := map[string]encoding.Encoding{
		"utf8": nil, "ascii": nil, "latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1, "cp1252": charmap.Windows1252,
		"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"utf16": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	}[strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(a.text(i)))]
	a.require(known, "pinhop does not know the encoding %q", a.text(i))
	return c
}

// parsed returns data that a filter read. It is never rendered, so it needs no marks.
func (a *args) parsed(v any, err error) any {
	if err != nil {
		a.require(false, "%s", fault.FirstLine(err))
	}
	return value.Convert(v, func(leaf any) any {
		switch a.spend(1); leaf := leaf.(type) {
		case value.Unsafe:
			return string(leaf)
		case value.Vaulted: // stays sealed, since the text may be a host's
			return value.MapOf("__ansible_vault", string(leaf))
		}
		return leaf
	})
}

func (a *args) jsonStyle(style value.JSON) value.JSON {
	margin, isText := a.v[1].(string)
	if style.Lines = a.v[1] != nil; style.Lines && !isText {
		margin = strings.Repeat(" ", max(0, min(a.whole(1), 100)))
	}
	a.require(len(margin) < 100, "the indent is too wide")
	style.Indent = margin
	return style
}

func toJSON(a *args) any {
	style := a.jsonStyle(value.JSON{SortKeys: a.flag(2), ASCII: a.flag(3)})
	if a.v[4] != nil {
		separators := a.list(4)
		a.require(len(separators) == 2 && len(a.join(separators, "")) < 100, "separators must be a pair")
		style.Comma, style.Colon = a.str(separators[0]), a.str(separators[1])
	}
	return string(style.Append(nil, a.v[0]))
}

func toYAML(a *args) any {
	style := value.YAML{
		Indent: a.wholeOr(1, 2), Flow: value.FlowInnermost, KeepOrder: !a.flag(3), Width: a.wholeOr(4, 80),
		ASCII: !a.flag(5), Start: a.flag(6), End: a.flag(7),
	}
	if a.v[2] != nil {
		flow := value.FlowNever
		if a.flag(2) {
			flow = value.FlowAlways
		}
		style.Flow = flow
	}
	if a.flag(8) {
		style.Quote = a.choice(8, `' "`)[0]
	}
	return string(style.Append(nil, a.v[0]))
}
