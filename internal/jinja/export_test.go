package jinja

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// Forms returns an expression for each builtin and operator, with SELF and REST for its operands.
func Forms() (forms []string) {
	add := func(t *table, before string) {
		for name := range t.byName {
			if !strings.ContainsAny(name, ".<>=") && name != "password_hash" && name != "vault" { // which are slow on purpose
				forms = append(forms, before+name+"(REST)")
			}
		}
	}
	add(filters, "SELF | ")
	add(tests, "SELF is ")
	add(globals, "")
	for kind, sample := range map[string]string{"str": "s.", "list": "nums.", "dict": "d."} {
		add(methodsOf[kind], sample)
	}
	for _, operator := range strings.Fields("+ - * / // % ** ~ == < in") {
		forms = append(forms, "SELF "+operator+" (REST)")
	}
	forms = append(forms, "SELF[(REST)]", "SELF[(REST):(REST):(REST)]", "SELF(REST)")
	slices.Sort(forms)
	return forms
}

// Steps reports whether a condition holds, and how much work that took.
func Steps(condition string, vars Vars) (holds bool, steps int) {
	f := new(Env).start(vars)
	holds = f.truth(f.bare(condition, value.Pos{}))
	return holds, f.steps
}
