package jinja

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

var (
	loosePart       = lazyregexp.New(`\d+|[a-z]+|[^\da-z.]+`)
	strictVersion   = lazyregexp.New(`^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$`)
	semanticVersion = lazyregexp.New(`^(\d+)\.(\d+)\.(\d+)(?:-([-.\da-zA-Z]+))?(?:\+[-.\da-zA-Z]+)?$`)
	pythonVersion   = lazyregexp.New(`^(?i)\s*v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
		`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z\d._-]+))?\s*$`)
	trailingZeros = lazyregexp.New(`(\.0+)+$`)

	versionOperators = map[string]string{
		"==": "==", "=": "==", "eq": "==", "!=": "!=", "<>": "!=", "ne": "!=",
		"<": "<", "lt": "<", "<=": "<=", "le": "<=", ">": ">", "gt": ">", ">=": ">=", "ge": ">=",
	}
)

func init() {
	tests.add("", builtins{"version|version_compare(value, version, operator='eq', strict=None, version_type=None)": func(a *args) any {
		a.require(a.v[3] == nil || a.v[4] == nil, "give strict or version_type, not both")
		a.require(a.flag(0) && a.flag(1), "a version is empty")
		a.require(versionOperators[a.text(2)] != "", "there is no operator %q", a.text(2))
		kind := "loose"
		if a.flag(3) {
			kind = "strict"
		}
		if a.v[4] != nil {
			kind = a.choice(4, "loose strict semver semantic pep440")
		}
		one, other, operator := a.versionKey(kind, a.printed(0)), a.versionKey(kind, a.printed(1)), versionOperators[a.text(2)]
		_, ordered := value.Compare(one, other)
		a.require(ordered, "one version has a number where the other has a word")
		return a.compare(operator, one, other)
	}})
}

// numbered returns parts with those that are digits as numbers. Ranked, each is a pair that sorts numbers first.
func numbered(parts []string, ranked bool) value.Tuple {
	return mapped(parts, func(part string) any {
		n, isNumber := value.ParseInt(cmp.Or(part, "0"), 10)
		if isNumber = isNumber && strings.Trim(part, "0123456789") == ""; !isNumber {
			n = part
		}
		if ranked {
			return value.Tuple{!isNumber, n}
		}
		return n
	})
}

// versionKey returns a tuple that sorts as the version does.
func (a *args) versionKey(kind, text string) value.Tuple {
	if kind == "loose" {
		return numbered(loosePart().FindAllString(text, -1), false)
	}
	m := map[string]*regexp.Regexp{"strict": strictVersion(), "semver": semanticVersion(), "semantic": semanticVersion(), "pep440": pythonVersion()}[kind].
		FindStringSubmatch(text)
	a.require(m != nil, "a version is not of the type %s", kind)
	switch kind {
	case "strict":
		return numbered([]string{m[1], m[2], m[3], cmp.Or(m[4], "final"), m[5]}, false)
	case "pep440":
		digits := func(part string) string { return strings.TrimLeft(strings.ToLower(part), "-_.postrevd") }
		stage := map[string]string{"": "final", "alpha": "a", "a": "a", "beta": "b", "b": "b"}[strings.ToLower(m[3])]
		if m[3] == "" && m[5] == "" && m[6] != "" {
			stage = "_development"
		}
		release := numbered(strings.Split(trailingZeros().ReplaceAllString(m[2], ""), "."), false)
		return value.Tuple{
			numbered(m[1:2], false), release, numbered([]string{cmp.Or(stage, "c"), m[4]}, false),
			m[5] != "", numbered([]string{digits(m[5])}, false), m[6] == "", numbered([]string{digits(m[6])}, false), m[7],
		}
	}
	return value.Tuple{numbered(m[1:4], false), m[4] == "", numbered(strings.Split(m[4], "."), true)}
}
