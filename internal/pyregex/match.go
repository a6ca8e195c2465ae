package pyregex

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

// Match is where a pattern was found in text. Its groups keep bytes that are not UTF-8.
type Match struct {
	pattern *Pattern
	found   *regexp2.Match
	text    string
}

// Search returns the first match, or nil. It fails only when that takes longer than Patience.
func (p *Pattern) Search(text string) (*Match, error) {
	found, err := p.FindRunesMatch([]rune(text))
	if found == nil {
		return nil, err
	}
	return &Match{p, found, text}, nil
}

func (m *Match) group(name string) (string, error) {
	number, err := strconv.Atoi(name)
	if err != nil {
		number = m.pattern.Names[name]
	}
	if number >= m.found.GroupCount() || err != nil && number == 0 {
		return "", fmt.Errorf("invalid group reference %s", name)
	}
	g := m.found.GroupByNumber(number)
	text := m.text[offset(m.text, g.Index):]
	return text[:offset(text, g.Length)], nil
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
var Reference = regexp.MustCompile(`(?s)\\(?:g<(\w+)>|0[0-7]{0,2}|[0-3][0-7]{2}|(\d\d?)|.)`)

// Expand returns a replacement with its groups and escapes filled in.
func (m *Match) Expand(replacement string) (expanded string, problem error) {
	expanded = Reference.ReplaceAllStringFunc(replacement, func(escape string) string {
		parts, first := Reference.FindStringSubmatch(escape), escape[1]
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
