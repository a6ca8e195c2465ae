package jinja

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	filters.add("", builtins{
		"default|d(v!, default_value!='', boolean=False)": func(a *args) any {
			if !a.defined(a.v[0]) || a.flag(2) && !a.flag(0) {
				return a.v[1]
			}
			return a.v[0]
		},
		"mandatory(v!, msg=None)": func(a *args) any {
			if missing, undefined := a.maybe(a.v[0]).(*failure); undefined {
				panic(a.at.failure("%s", a.textOr(1, "a mandatory value is missing: "+missing.message)).
					worded("The filter plugin 'ansible.builtin.mandatory' failed: " + a.textOr(1, "Mandatory variable "+strings.TrimLeft(missing.name+" not defined.", " "))))
			}
			return a.v[0]
		},
		"ternary(v~, true_val!, false_val!, none_val!=None)": func(a *args) any {
			if a.v[0] == nil && force(a.v[3]) != nil {
				return a.v[3]
			} else if a.flag(0) {
				return a.v[1]
			}
			return a.v[2]
		},
		"bool(v)": func(a *args) any {
			return slices.Contains([]string{"yes", "on", "1", "true"}, strings.ToLower(a.printed(0))) || value.Equal(a.v[0], true)
		},
		"type_debug(v~)": func(a *args) any { return typeName(a.v[0]) },
	})
}

// defined renders no more of a variable than it must.
func (r *run) defined(v any) bool {
	if l, ok := v.(*lazy); ok && (typeName(l.raw) == "dict" || typeName(l.raw) == "list") {
		return true
	}
	_, undefined := r.maybe(v).(*failure)
	return !undefined
}
