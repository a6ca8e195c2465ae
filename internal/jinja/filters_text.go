package jinja

import (
	"strings"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

var (
	titleWord = lazyregexp.New(`[^-\s({\[<]+`)
	word      = lazyregexp.New(`[\pL\pN_]+`)
)

func init() {
	filters.add("", builtins{
		"string(v)":           func(a *args) any { return a.printed(0) },
		"upper(s)":            onText(upper),
		"lower(s)":            onText(strings.ToLower),
		"capitalize(s)":       onText(capitalize),
		"title(s)":            onText(func(s string) string { return titleWord().ReplaceAllStringFunc(s, capitalize) }),
		"wordcount(s)":        onText(func(s string) int { return len(word().FindAllStringIndex(s, -1)) }),
		"trim(s, chars=None)": stripping(strings.TrimFunc),
		"center(s, width=80)": func(a *args) any { return a.justify(a.printed(0), a.whole(1), " ", 'c') },
		"replace(s, old, new, count=None)": func(a *args) any {
			return a.replace(a.printed(0), a.printed(1), a.printed(2), a.wholeOr(3, -1))
		},
		"split(s, sep=None, maxsplit=-1)": splitMethod,
		"format(s, *values, **named)": func(a *args) any {
			if a.named.Len() > 0 {
				return a.percentFormat(a.printed(0), a.named)
			}
			return a.percentFormat(a.printed(0), value.Tuple(a.rest))
		},
		"quote(s)": func(a *args) any {
			if a.v[0] == nil {
				return "''"
			}
			return strings.ReplaceAll(words.Join(a.printed(0)), `'\''`, `'"'"'`)
		},
		"indent(s, width=4, first=False, blank=False)":                                         indent,
		"truncate(s, length=255, killwords=False, end='...', leeway=5)":                        truncate,
		"wordwrap(s, width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True)": wordWrap,
		"comment(s, style='plain', **options)":                                                 comment,
		"pprint(v)":                                                                            func(a *args) any { return pretty(sortedKeys(a.v[0]), 0, 0) },
	})
}

func indent(a *args) any {
	margin, isText := a.v[1].(string)
	if !isText {
		margin = a.justify("", a.whole(1), " ", 'l')
	}
	lines := splitLines(a.printed(0)+"\n", false)
	a.roomFor(len(lines), len(margin))
	for i, line := range lines {
		if i == 0 && a.flag(2) || i > 0 && (line != "" || a.flag(3)) {
			lines[i] = margin + line
		}
	}
	return strings.Join(lines, "\n")
}

func truncate(a *args) any {
	all, length, end := []rune(a.text(0)), a.whole(1), a.text(3)
	a.require(length >= utf8.RuneCountInString(end), "the length is less than that of the end")
	if len(all)-length <= max(0, a.wholeOr(4, 5)) {
		return a.v[0]
	}
	kept := string(all[:length-utf8.RuneCountInString(end)])
	if space := strings.LastIndex(kept, " "); space >= 0 && !a.flag(2) {
		kept = kept[:space]
	}
	return kept + end
}

var (
	wrapChunk       = lazyregexp.New(`\s+|\S+`)
	breakableHyphen = lazyregexp.New(`(\pL\pL-)(\pL\pL)`)
)

func wordWrap(a *args) any {
	width := a.whole(1)
	a.require(width > 0, "the width must be positive")
	var lines []any
	for _, paragraph := range splitLines(a.text(0), false) {
		var chunks [][]rune
		for _, chunk := range wrapChunk().FindAllString(paragraph, -1) {
			if a.flag(4) { // twice, since two matches may overlap
				chunk = breakableHyphen().ReplaceAllString(breakableHyphen().ReplaceAllString(chunk, "$1\x00$2"), "$1\x00$2")
			}
			for part := range strings.SplitSeq(chunk, "\x00") {
				chunks = append(chunks, []rune(part))
			}
		}
		lines = append(lines, wrapped(chunks, width, a.flag(2))...)
	}
	return a.join(lines, a.textOr(3, "\n"))
}

func wrapped(chunks [][]rune, width int, breakLong bool) (lines []any) {
	for len(chunks) > 0 {
		var line []rune
		if len(lines) > 0 && strings.TrimSpace(string(chunks[0])) == "" {
			chunks = chunks[1:]
		}
		for len(chunks) > 0 && len(line)+len(chunks[0]) <= width {
			line, chunks = append(line, chunks[0]...), chunks[1:]
		}
		if len(chunks) > 0 && len(chunks[0]) > width {
			if room := width - len(line); breakLong {
				line, chunks[0] = append(line, chunks[0][:room]...), chunks[0][room:]
			} else if len(line) == 0 {
				line, chunks = chunks[0], chunks[1:]
			}
		}
		if text := strings.TrimRight(string(line), " \t"); text != "" {
			lines = append(lines, text)
		}
	}
	if lines == nil {
		return []any{""}
	}
	return lines
}

// commentStyles hold what begins a comment, what starts each line, and what ends it.
var commentStyles = map[string][3]string{
	"plain": {"", "# ", ""}, "erlang": {"", "% ", ""}, "c": {"", "// ", ""}, "cblock": {"/*", " * ", " */"}, "xml": {"<!--", " - ", "-->"},
}

func comment(a *args) any {
	style := commentStyles[a.choice(1, "plain erlang c cblock xml")]
	newline, decoration := a.str(a.take("newline", "\n")), a.str(a.take("decoration", style[1]))
	bare := strings.TrimRight(decoration, " \t")
	times := func(name string, line any) []any {
		return a.items(a.repeated(value.Tuple{line}, max(0, a.integer(a.take(name+"_count", int64(1))))))
	}
	var lines []any
	if beginning := a.take("beginning", style[0]); beginning != "" {
		lines = append(lines, beginning)
	}
	prefix := a.take("prefix", bare)
	if prefix == newline {
		lines = append(lines, times("prefix", "")...)
	} else if before := times("prefix", prefix); prefix != "" {
		lines = append(lines, before...)
	}
	body := strings.Split(a.text(0), newline)
	for i, line := range body {
		if line == "" && i < len(body)-1 {
			lines = append(lines, bare)
		} else {
			lines = append(lines, decoration+line)
		}
	}
	lines = append(lines, times("postfix", a.take("postfix", bare))...)
	if end := a.take("end", style[2]); end != "" {
		lines = append(lines, end)
	}
	for _, unknown := range a.named.Entries() {
		a.require(false, "it has no option %q", unknown.Name())
	}
	return a.join(lines, newline)
}

func sortedKeys(v any) any {
	if m, ok := v.(*value.Map); ok {
		sorted := new(value.Map)
		for _, e := range m.Sorted() {
			sorted.Put(e.Key, sortedKeys(e.Value))
		}
		return sorted
	} else if items, ok := value.Items(v); ok {
		return like(v, mapped(items, sortedKeys))
	}
	return v
}

// pretty lays out a value that starts at a column, and has some characters still to follow it.
func pretty(v any, column, following int) string {
	const width = 80
	text := value.Repr(v)
	entries := []value.Entry{}
	if m, ok := v.(*value.Map); ok {
		entries = m.Entries()
	}
	items, _ := value.Items(v)
	for _, item := range items {
		entries = append(entries, value.Entry{Value: item})
	}
	if column+utf8.RuneCountInString(text)+following <= width || len(entries) == 0 {
		return text
	}
	parts := make([]string, len(entries))
	for i, e := range entries {
		after := 1
		if i == len(entries)-1 {
			after += following
		}
		if items == nil {
			parts[i] = value.Repr(e.Key) + ": "
		}
		parts[i] += pretty(e.Value, column+1+utf8.RuneCountInString(parts[i]), after)
	}
	return text[:1] + strings.Join(parts, ",\n"+strings.Repeat(" ", column+1)) + text[len(text)-1:]
}
