package jinja

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/dlclark/regexp2"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/value"
)

func (a *args) pattern(text string, ignoreCase, multiline any) *pyregex.Pattern {
	var options regexp2.RegexOptions
	if a.truth(ignoreCase) {
		options |= regexp2.IgnoreCase
	}
	if a.truth(multiline) {
		options |= regexp2.Multiline
	}
	p, err := pyregex.Compile(text, options)
	a.check(err)
	return p
}

// matches returns up to limit matches, or all if that is zero.
func (a *args) matches(p *pyregex.Pattern, text string, limit int) (all []*regexp2.Match) {
	a.spend(len(text) / 8)
	m, err := p.FindStringMatch(text)
	for ; m != nil; m, err = p.FindNextMatch(m) {
		a.spend(loopCost * 2)
		if all = append(all, m); len(all) == limit {
			break
		}
	}
	if err != nil {
		a.exceed("%s: the pattern took more than %v", a.name, pyregex.Patience)
	}
	return all
}

// group returns the text of a group, given by number or name, or None if it took no part.
func (a *args) group(p *pyregex.Pattern, m *regexp2.Match, name string) any {
	number, err := strconv.Atoi(name)
	if err != nil {
		number = p.Names[name]
	}
	a.require(number >= 0 && number < m.GroupCount() && (err == nil || number > 0), "the pattern has no group %s", name)
	if g := m.GroupByNumber(number); len(g.Captures) > 0 {
		return g.String()
	}
	return nil
}

var (
	specialInPython = lazyregexp.New(`[()\[\]{}?*+\-|^$\\.&~# \t\n\r\v\f]`)
	specialInBasic  = lazyregexp.New(`[\].\[^$*\\]`)
)

func init() {
	filters.add("", builtins{
		"regex_replace(value='', pattern='', replacement='', ignorecase=False, multiline=False, count=0, mandatory_count=0)": regexReplace,
		"regex_search(value, regex, *groups, **options)":                                                                     regexSearch,
		"regex_findall(value, regex, multiline=False, ignorecase=False)": func(a *args) any {
			return mapped(a.matches(a.pattern(a.text(1), a.v[3], a.v[2]), a.printed(0), 0), func(m *regexp2.Match) any {
				groups := mapped(m.Groups(), func(g regexp2.Group) any { return g.String() })
				if len(groups) > 2 {
					return value.Tuple(groups[1:])
				}
				return groups[len(groups)-1]
			})
		},
		"regex_escape(s, re_type='python')": func(a *args) any {
			special := map[string]*regexp.Regexp{"python": specialInPython(), "posix_basic": specialInBasic()}[a.choice(1, "python posix_basic")]
			return special.ReplaceAllString(a.printed(0), `\$0`)
		},
	})
	tests.add("", builtins{
		"match|search(value, pattern='', ignorecase=False, multiline=False)": func(a *args) any { return a.found(a.name) },
		"regex(value, pattern='', ignorecase=False, multiline=False, match_type='search')": func(a *args) any {
			return a.found(a.choice(4, "search match fullmatch"))
		},
	})
}

func (a *args) found(how string) bool {
	text := a.text(1)
	if how == "fullmatch" {
		text = `\A(?:` + text + `)\Z`
	}
	all := a.matches(a.pattern(text, a.v[2], a.v[3]), a.printed(0), 1)
	return len(all) > 0 && (how == "search" || all[0].Index == 0)
}

func regexReplace(a *args) any {
	p, text := a.pattern(a.text(1), a.v[3], a.v[4]), []rune(a.printed(0))
	all := a.matches(p, string(text), a.whole(5))
	a.require(a.whole(6) == 0 || a.whole(6) == len(all), "there were %d matches, not %d", len(all), a.whole(6))
	var parts []any
	done := 0
	for _, m := range all {
		replacement := a.substitute(pyregex.Reference(), a.text(2), func(reference []string) string {
			if name := reference[1] + reference[2]; name != "" {
				found, _ := a.group(p, m, name).(string)
				return found
			} else if escape := reference[0]; strings.ContainsAny(escape[1:2], `abfnrtv\01234567`) {
				return value.Unescape(escape)
			}
			a.require(!letters().MatchString(reference[0]), "the replacement has the unknown escape %s", reference[0])
			return reference[0]
		})
		a.spend(len(replacement) / 4)
		parts, done = append(parts, string(text[done:m.Index]), replacement), m.Index+m.Length
	}
	return a.join(append(parts, string(text[done:])), "")
}

func regexSearch(a *args) any {
	ignoreCase := a.take("ignorecase", false)
	p := a.pattern(a.text(1), ignoreCase, a.option("multiline", false))
	all := a.matches(p, a.printed(0), 1)
	if len(all) == 0 {
		return nil
	} else if len(a.rest) == 0 {
		return all[0].String()
	}
	return mapped(a.rest, func(written any) any {
		reference := pyregex.Reference().FindStringSubmatch(a.str(written))
		a.require(reference != nil && reference[1]+reference[2] != "", `a group is written \1 or \g<name>`)
		return a.group(p, all[0], reference[1]+reference[2])
	})
}
