package pyregex

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// Match is where a pattern was found in text. Its groups keep bytes that are not UTF-8.
type Match struct {
	pattern *Pattern
	found   *regexp2.Match
	text    string
	starts  []int // if it is set, the offset of each character and of the end
}

// Search returns the first match, or nil. It fails only when that takes longer than Patience.
func (p *Pattern) Search(text string) (*Match, error) {
	found, err := p.FindRunesMatch([]rune(text))
	if found == nil {
		return nil, err
	}
	return &Match{p, found, text, nil}, nil
}

// errInexact is the error of Replace for an empty match in whose place Python might find another that is not empty.
var errInexact = errors.New("a pattern that has a choice or a lazy repeat matches empty text")

var hesitant = lazyregexp.New(`\||[*?}]\?`)

// Replace returns text with each match replaced as by Expand, and their number. It fails where Python might differ.
func (p *Pattern) Replace(text, replacement string) (replaced string, count int, err error) {
	m := &Match{pattern: p, text: text}
	if _, err := m.Expand(replacement); err != nil { // it is wrong even if nothing matches
		return "", 0, err
	}
	for at := range text {
		m.starts = append(m.starts, at)
	}
	m.starts = append(m.starts, len(text))
	var out strings.Builder
	done := 0
	for m.found, err = p.FindRunesMatch([]rune(text)); m.found != nil; m.found, err = p.FindNextMatch(m.found) {
		start, end := m.Span(0)
		if start == end && hesitant().MatchString(p.String()) {
			return "", 0, errInexact
		}
		expanded, _ := m.Expand(replacement) // it was found right above
		out.WriteString(text[done:start] + expanded)
		done, count = end, count+1
	}
	if err != nil { // its own words would quote the text
		return "", 0, fmt.Errorf("the pattern took more than %v", Patience)
	}
	return out.String() + text[done:], count, nil
}

// Span returns the offsets in bytes of a group, of which 0 is the whole match.
func (m *Match) Span(group int) (start, end int) {
	if m.found == nil {
		return 0, 0
	}
	g := m.found.GroupByNumber(group)
	if m.starts != nil {
		return m.starts[g.Index], m.starts[g.Index+g.Length]
	}
	start = offset(m.text, g.Index)
	return start, start + offset(m.text[start:], g.Length)
}

func (m *Match) group(name string) (string, error) {
	number, err := strconv.Atoi(name)
	if err != nil {
		number = m.pattern.Names[name]
	}
	if number >= len(m.pattern.GetGroupNumbers()) || err != nil && number == 0 {
		return "", fmt.Errorf("invalid group reference %s", name)
	}
	start, end := m.Span(number)
	return m.text[start:end], nil
}

// Groups returns the text of each group from the first on, or nil for one that took no part.
func (m *Match) Groups() []any {
	groups := make([]any, m.found.GroupCount()-1)
	for i := range groups {
		if len(m.found.GroupByNumber(i+1).Captures) > 0 {
			groups[i], _ = m.group(strconv.Itoa(i + 1)) // the number is in range
		}
	}
	return groups
}

// offset returns the size of so many characters at the start of text.
func offset(text string, characters int) (size int) {
	for range characters {
		_, n := utf8.DecodeRuneInString(text[size:])
		size += n
	}
	return size
}

// Reference matches an escape in a replacement. For a group, its first or second part is the name or the number.
var Reference = lazyregexp.New(`(?s)\\(?:g<(\w+)>|0[0-7]{0,2}|[0-3][0-7]{2}|(\d\d?)|.)`)

// Expand returns a replacement with its groups and escapes filled in.
func (m *Match) Expand(replacement string) (expanded string, problem error) {
	expanded = Reference().ReplaceAllStringFunc(replacement, func(escape string) string {
		parts, first := Reference().FindStringSubmatch(escape), escape[1]
		if name := parts[1] + parts[2]; name != "" {
			text, err := m.group(name)
			problem = cmp.Or(problem, err)
			return text
		} else if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		} else if i := strings.IndexByte(`abfnrtv\`, first); i >= 0 {
			return "\a\b\f\n\r\t\v\\"[i : i+1]
		} else if first|0x20 >= 'a' && first|0x20 <= 'z' {
			problem = cmp.Or(problem, fmt.Errorf("bad escape %s", escape))
		}
		return escape
	})
	return expanded, problem
}
