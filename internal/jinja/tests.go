package jinja

import (
	"math"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	// An undefined value is of no type, as in 2.14; 2.20 would fail.
	ofType := func(names ...string) func(*args) any {
		return func(a *args) any { return slices.Contains(names, typeName(a.v[0])) }
	}
	comparing := func(operator string) func(*args) any {
		return func(a *args) any { return a.compare(operator, a.v[0], a.v[1]) }
	}
	leaves := func(a *args, divisor any, remainder int64) any {
		a.number(0)
		return value.Equal(a.operate("%", a.v[0], divisor), remainder)
	}
	tests.add("", builtins{
		"defined(v!)":           func(a *args) any { return a.defined(a.v[0]) },
		"undefined(v!)":         func(a *args) any { return !a.defined(a.v[0]) },
		"none(v?)":              ofType("NoneType"),
		"boolean(v?)":           ofType("bool"),
		"integer(v?)":           ofType("int"),
		"float(v?)":             ofType("float"),
		"number(v?)":            ofType("int", "float", "bool"),
		"string(v?)":            ofType("str"),
		"mapping(v?)":           ofType("dict"),
		"callable(v?)":          ofType("function"),
		"iterable|sequence(v?)": func(a *args) any { return isIterable(a.v[0]) },
		"true|false(v?)":        func(a *args) any { return a.v[0] == (a.name == "true") },
		"sameas(v?, other?)": func(a *args) any {
			return typeName(a.v[0]) != "tuple" && a.v[0] == a.v[1]
		},

		"eq|equalto|==(a~, b~)":  comparing("=="),
		"ne|!=(a~, b~)":          comparing("!="),
		"lt|lessthan|<(a, b)":    comparing("<"),
		"le|<=(a, b)":            comparing("<="),
		"gt|greaterthan|>(a, b)": comparing(">"),
		"ge|>=(a, b)":            comparing(">="),
		"in(v~, seq~)":           comparing("in"),
		"contains(seq~, v~)":     func(a *args) any { return a.contains(a.v[0], a.v[1]) },

		"odd(v)":              func(a *args) any { return leaves(a, int64(2), 1) },
		"even(v)":             func(a *args) any { return leaves(a, int64(2), 0) },
		"divisibleby(v, num)": func(a *args) any { return leaves(a, a.v[1], 0) },
		"nan|isnan(v)": func(a *args) any {
			f, ok := a.v[0].(float64)
			return ok && math.IsNaN(f)
		},
		"lower(s)": onText(isLower),
		"upper(s)": onText(isUpper),
		"filter|test(name)": func(a *args) any {
			kind := map[string]*table{"filter": filters, "test": tests}[a.name]
			_, missing := a.resolve(kind, a.printed(0), kind.find(a.printed(0)))
			return missing == nil
		},

		"any(v~)":                   func(a *args) any { return slices.ContainsFunc(a.list(0), a.truth) },
		"all(v~)":                   func(a *args) any { return !slices.ContainsFunc(a.list(0), func(v any) bool { return !a.truth(v) }) },
		"subset|issubset(a, b)":     func(a *args) any { return len(among(a.list(0), a.list(1), false)) == 0 },
		"superset|issuperset(a, b)": func(a *args) any { return len(among(a.list(1), a.list(0), false)) == 0 },
		"truthy|falsy(v~, convert_bool=False)": func(a *args) any {
			truth := a.flag(0)
			if text, ok := a.v[0].(string); ok && a.flag(1) {
				if word, isWord := value.Bool(text); isWord {
					truth = word
				}
			}
			return truth == (a.name == "truthy")
		},
		"vault_encrypted(v!)": func(a *args) any {
			if l, ok := a.v[0].(*lazy); ok {
				if _, vaulted := l.raw.(value.Vaulted); vaulted {
					return true
				}
			}
			text, _ := a.need(a.v[0]).(string)
			return value.IsVault(text)
		},
		"vaulted_file(path)": func(a *args) any { return value.IsVault(a.startOfFile()) },
	})
	tests.add("", resultTests())
}

// resultTests read the result of a task.
func resultTests() builtins {
	has := func(a *args, key string) bool {
		a.require(typeName(a.v[0]) == "dict", "expected the result of a task, not a %s", typeName(a.v[0]))
		return a.truth(a.dict(a.v[0]).Value(key))
	}
	return builtins{
		"failed|failure(result~)":               func(a *args) any { return has(a, "failed") },
		"succeeded|success|successful(result~)": func(a *args) any { return !has(a, "failed") },
		"skipped|skip(result~)":                 func(a *args) any { return has(a, "skipped") },
		"unreachable|reachable(result~)":        func(a *args) any { return has(a, "unreachable") == strings.HasPrefix(a.name, "un") },
		"timedout(result~)":                     func(a *args) any { return has(a, "timedout") && a.truth(a.pathOr(a.v[0], "timedout.period", false)) },
		"started|finished(result~)":             func(a *args) any { return has(a, a.name) || !a.contains(a.v[0], a.name) },
		"changed|change(result~)": func(a *args) any {
			if has(a, "changed") || a.contains(a.v[0], "changed") || !has(a, "results") {
				return has(a, "changed")
			}
			return slices.ContainsFunc(a.items(a.path(a.v[0], "results")), func(item any) bool { return a.truth(a.pathOr(item, "changed", false)) })
		},
	}
}
