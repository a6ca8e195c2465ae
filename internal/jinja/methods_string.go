package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// onText makes a builtin of a function on the printed form of its first argument.
func onText[T any](do func(string) T) func(*args) any {
	return func(a *args) any { return do(a.printed(0)) }
}

func init() {
	every := func(is func(rune) bool) func(*args) any {
		return onText(func(s string) bool { return s != "" && strings.TrimFunc(s, is) == "" })
	}
	methodsOf["str"] = newTable("method", builtins{
		"upper(s)":      onText(upper),
		"lower(s)":      onText(strings.ToLower),
		"casefold(s)":   onText(func(s string) string { return cases.Fold().String(s) }),
		"capitalize(s)": onText(capitalize),
		"title(s)":      onText(title),
		"swapcase(s)": onText(func(s string) string {
			return strings.Map(func(r rune) rune { return r + (unicode.ToLower(r) - r) + (unicode.ToUpper(r) - r) }, s)
		}),

		"isdigit|isdecimal(s)": every(unicode.IsDigit),
		"isnumeric(s)":         every(unicode.IsNumber),
		"isalpha(s)":           every(unicode.IsLetter),
		"isalnum(s)":           every(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
		"isspace(s)":           every(unicode.IsSpace),
		"isascii(s)":           onText(func(s string) bool { return utf8.RuneCountInString(s) == len(s) }),
		"isprintable(s)":       onText(func(s string) bool { return strings.TrimFunc(s, unicode.IsPrint) == "" }),
		"isidentifier(s)":      onText(func(s string) bool { return s != "" && nameToken().FindString(s) == s }),
		"islower(s)":           onText(isLower),
		"isupper(s)":           onText(isUpper),
		"istitle(s)":           onText(func(s string) bool { return s == title(s) && s != strings.ToLower(s) }),

		"strip(s, chars=None)":  stripping(strings.TrimFunc),
		"lstrip(s, chars=None)": stripping(strings.TrimLeftFunc),
		"rstrip(s, chars=None)": stripping(strings.TrimRightFunc),
		"removeprefix(s, x)":    func(a *args) any { return strings.TrimPrefix(a.text(0), a.text(1)) },
		"removesuffix(s, x)":    func(a *args) any { return strings.TrimSuffix(a.text(0), a.text(1)) },

		"startswith(s, x, start=None, end=None)":   hasEnd(strings.HasPrefix),
		"endswith(s, x, start=None, end=None)":     hasEnd(strings.HasSuffix),
		"find|index(s, x, start=None, end=None)":   finding(strings.Index),
		"rfind|rindex(s, x, start=None, end=None)": finding(strings.LastIndex),
		"count(s, x, start=None, end=None)": func(a *args) any {
			part, _ := a.window()
			return strings.Count(part, a.text(1))
		},
		"replace(s, old, new, count=-1)": func(a *args) any { return a.replace(a.text(0), a.text(1), a.text(2), a.whole(3)) },

		"split(s, sep=None, maxsplit=-1)":  splitMethod,
		"rsplit(s, sep=None, maxsplit=-1)": rsplit,
		"splitlines(s, keepends=False)":    func(a *args) any { return splitLines(a.text(0), a.flag(1)) },
		"partition|rpartition(s, sep)":     partition,
		"join(s, items)": func(a *args) any {
			for _, item := range a.list(1) {
				a.require(typeName(item) == "str", "every item must be a str, not a %s", typeName(item))
			}
			return a.join(a.list(1), a.text(0))
		},

		"ljust|rjust|center(s, width, fill=' ')": func(a *args) any {
			return a.justify(a.text(0), a.whole(1), a.text(2), a.name[0])
		},
		"zfill(s, width)": func(a *args) any {
			sign := len(a.text(0)) - len(strings.TrimLeft(a.text(0), "+-"))
			sign = min(sign, 1)
			return a.text(0)[:sign] + a.justify(a.text(0)[sign:], a.whole(1)-sign, "0", 'r')
		},
		"expandtabs(s, tabsize=8)":    expandTabs,
		"format(s, *values, **named)": func(a *args) any { return a.braceFormat(a.text(0), a.rest, a.named) },
		"format_map(s, named)":        func(a *args) any { return a.braceFormat(a.text(0), nil, a.dict(a.v[1])) },
		// There is no separate type for bytes: text is its own UTF-8.
		"encode|decode(s, encoding='utf-8', errors='strict')": func(a *args) any {
			a.require(codec(a, 1) == nil || utf8.RuneCountInString(a.text(0)) == len(a.text(0)) && !strings.Contains(a.text(1), "16"),
				"only UTF-8 is supported")
			return a.v[0]
		},
	})
}

func upper(s string) string {
	if utf8.RuneCountInString(s) == len(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

func isLower(s string) bool { return s == strings.ToLower(s) && s != strings.ToUpper(s) }
func isUpper(s string) bool { return s == strings.ToUpper(s) && s != strings.ToLower(s) }

func capitalize(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToTitle(s[:size]) + strings.ToLower(s[size:])
}

var (
	letters    = lazyregexp.New(`\pL+`)
	lineEnding = lazyregexp.New(`\r\n|[\n\r\v\f\x1c-\x1e\x{85}\x{2028}\x{2029}]`)
)

func title(s string) string { return letters().ReplaceAllStringFunc(s, capitalize) }

func stripping(trim func(string, func(rune) bool) string) func(*args) any {
	return func(a *args) any {
		if a.v[1] == nil {
			return trim(a.printed(0), unicode.IsSpace)
		}
		return trim(a.printed(0), func(r rune) bool { return strings.ContainsRune(a.text(1), r) })
	}
}

// window returns the part of a string between the arguments start and end, and where it begins.
func (a *args) window() (part string, start int) {
	if a.spend(len(a.text(0)) / 64); a.v[2] == nil && a.v[3] == nil {
		return a.text(0), 0
	}
	all := []rune(a.text(0))
	start, stop, _ := a.span(len(all), []any{a.v[2], a.v[3], nil})
	return string(all[start:max(start, stop)]), start
}

func hasEnd(has func(s, end string) bool) func(*args) any {
	return func(a *args) any {
		part, _ := a.window()
		if choices, several := a.v[1].(value.Tuple); several {
			return slices.ContainsFunc(choices, func(end any) bool { return has(part, value.Str(end)) })
		}
		return has(part, a.text(1))
	}
}

func finding(find func(s, part string) int) func(*args) any {
	return func(a *args) any {
		part, start := a.window()
		if i := find(part, a.text(1)); i >= 0 {
			return start + utf8.RuneCountInString(part[:i])
		}
		a.require(strings.HasSuffix(a.name, "find"), "the text is not there")
		return -1
	}
}

func (r *run) replace(s, old, with string, count int) string {
	if n := strings.Count(s, old); count < 0 || n < count {
		count = n
	}
	r.roomFor(count, len(with))
	return strings.Replace(s, old, with, count)
}

func (r *run) join(items []any, separator string) string {
	parts, size := make([]string, len(items)), 0
	for i, item := range items {
		parts[i] = r.str(item)
		if size += len(parts[i]) + len(separator); size > maxText {
			break
		}
	}
	r.roomFor(size, 1)
	return strings.Join(parts, separator)
}

func splitMethod(a *args) any { return split(a, a.text(0), a.textOr(1, "")) }

func split(a *args, s, separator string) (parts []string) {
	limit := a.whole(2)
	if limit < 0 || limit > maxItems {
		limit = maxItems
	}
	if a.v[1] != nil {
		a.require(separator != "", "the separator is empty")
		return strings.SplitN(s, separator, limit+1)
	}
	for s = strings.TrimLeftFunc(s, unicode.IsSpace); s != ""; s = strings.TrimLeftFunc(s, unicode.IsSpace) {
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 || len(parts) == limit {
			end = len(s)
		}
		parts, s = append(parts, s[:end]), s[end:]
	}
	return parts
}

func reversed(s string) string {
	all := []rune(s)
	slices.Reverse(all)
	return string(all)
}

func rsplit(a *args) any {
	parts := split(a, reversed(a.text(0)), reversed(a.textOr(1, "")))
	slices.Reverse(parts)
	for i, part := range parts {
		parts[i] = reversed(part)
	}
	return parts
}

func splitLines(s string, keepEnds bool) (lines []string) {
	for s != "" {
		end := lineEnding().FindStringIndex(s)
		if end == nil {
			end = []int{len(s), len(s)}
		} else if keepEnds {
			end[0] = end[1]
		}
		lines, s = append(lines, s[:end[0]]), s[end[1]:]
	}
	return lines
}

func partition(a *args) any {
	s, separator := a.text(0), a.text(1)
	i, without := strings.Index(s, separator), value.Tuple{s, "", ""}
	if a.name == "rpartition" {
		i, without = strings.LastIndex(s, separator), value.Tuple{"", "", s}
	}
	if i < 0 {
		return without
	}
	return value.Tuple{s[:i], separator, s[i+len(separator):]}
}

// justify pads text so that it stands to the 'l'eft, the 'r'ight or in the 'c'entre.
func (r *run) justify(s string, width int, fill string, side byte) string {
	gap := max(0, width) - min(max(0, width), utf8.RuneCountInString(s))
	r.roomFor(gap, len(fill))
	left := map[byte]int{'r': gap, 'c': gap/2 + gap&width&1, '^': gap / 2}[side]
	return strings.Repeat(fill, left) + s + strings.Repeat(fill, gap-left)
}

func expandTabs(a *args) any {
	var out strings.Builder
	size, column := max(0, a.whole(1)), 0
	a.roomFor(size, strings.Count(a.text(0), "\t"))
	for _, r := range a.text(0) {
		if r != '\t' {
			out.WriteRune(r)
			column++
		} else if size > 0 {
			out.WriteString(strings.Repeat(" ", size-column%size))
		}
		if r == '\t' || r == '\n' || r == '\r' {
			column = 0
		}
	}
	return out.String()
}
