// Package argspec checks and converts arguments as Ansible does: those of modules, lookups and roles.
// It may import jinja, value, words and fault.
package argspec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// Option is one argument.
type Option struct {
	Name     string
	Aliases  []string
	Type     Type // Str if it is empty
	Elements Type // of a List; left as they are if it is empty
	Required bool
	Default  any
	Choices  []any
	// Secret keeps the value out of messages.
	Secret bool
	// Options describes a Dict, or each element of a List of them.
	Options *Spec
}

// Spec is a set of options and the rules between them.
type Spec struct {
	Options []Option
	// In each group, at most one, at least one, or all or none may be given.
	Exclusive, OneOf, Together [][]string
	Conditions                 []Condition
}

// Condition makes options required when another is given or, if Equals is not nil, has a value.
type Condition struct {
	Option   string
	Equals   any
	Requires []string
	Any      bool // one of them is enough
}

// Names returns the options' names and aliases, sorted.
func (s Spec) Names() []string {
	var names []string
	for _, o := range s.Options {
		names = append(append(names, o.Name), o.Aliases...)
	}
	slices.Sort(names)
	return names
}

// Check returns the arguments under their proper names, converted and with defaults, and what is wrong with them.
func (s Spec) Check(given *value.Map) (Values, []string) {
	c := new(checker)
	return Values{c.spec(s, given, "")}, append(c.problems, c.unknown...)
}

type checker struct{ problems, unknown []string }

func absent(m *value.Map, name string) bool { return m.Value(name) == nil }

func (c *checker) spec(s Spec, given *value.Map, within string) *value.Map {
	complain := func(format string, args ...any) {
		if within != "" {
			format, args = format+" found in %s", append(args, strings.ReplaceAll(within, ".", " -> "))
		}
		c.problems = append(c.problems, fmt.Sprintf(format, args...))
	}
	args, rest := new(value.Map), given.Clone()
	for _, o := range s.Options {
		for _, name := range append([]string{o.Name}, o.Aliases...) {
			if e, ok := rest.Get(name); ok {
				args.Set(value.Entry{Key: o.Name, Value: e.Value, Pos: e.Pos})
				rest.Delete(name)
			}
		}
	}
	present := func(group []string) []string {
		return slices.DeleteFunc(slices.Clone(group), func(name string) bool { _, ok := args.Get(name); return !ok })
	}
	for _, group := range s.Exclusive {
		if len(present(group)) > 1 {
			complain("parameters are mutually exclusive: %s", strings.Join(group, "|"))
		}
	}
	var missing []string
	for _, o := range s.Options {
		if _, ok := args.Get(o.Name); !ok && o.Default != nil {
			args.Put(o.Name, o.Default)
		} else if !ok && o.Required {
			missing = append(missing, o.Name)
		}
	}
	if slices.Sort(missing); missing != nil {
		complain("missing required arguments: %s", strings.Join(missing, ", "))
	}
	sound := c.convert(s, args, complain)
	for _, o := range sound {
		if problem := o.choose(args); problem != "" {
			complain("%s", problem)
		}
	}
	s.rules(args, present, complain)
	for _, o := range sound {
		if o.Options != nil {
			args.Put(o.Name, c.nested(*o.Options, args.Value(o.Name), strings.TrimPrefix(within+"."+o.Name, ".")))
		}
	}
	if rest.Len() > 0 {
		var names []string
		for _, e := range rest.Sorted() {
			names = append(names, strings.TrimPrefix(within+"."+e.Name(), "."))
		}
		c.unknown = append(c.unknown, fmt.Sprintf("%s. Supported parameters include: %s.", strings.Join(names, ", "), strings.Join(s.Names(), ", ")))
	}
	return args
}

// convert returns the options that have a value of their type.
func (c *checker) convert(s Spec, args *value.Map, complain func(string, ...any)) (sound []Option) {
	for _, o := range s.Options {
		e, ok := args.Get(o.Name)
		if !ok || e.Value == nil && !o.Required && o.Default == nil {
			continue
		}
		converted, ok := o.Type.Convert(e.Value)
		if !ok {
			complain("argument '%s' is of type %s and we were unable to convert to %s", o.Name, value.TypeName(e.Value), o.Type.name())
			continue
		}
		if list, isList := converted.(*value.List); isList && o.Elements != "" {
			list = value.ListOf(list.Items)
			for i, item := range list.Items {
				if list.Items[i], isList = o.Elements.Convert(item); !isList {
					ok = false
					complain("Elements value for option '%s' is of type %s and we were unable to convert to %s", o.Name, value.TypeName(item), o.Elements)
				}
			}
			converted = list
		}
		if e.Value = converted; ok {
			args.Set(e)
			sound = append(sound, o)
		}
	}
	return sound
}

func (o Option) choose(args *value.Map) (problem string) {
	if o.Choices == nil {
		return ""
	}
	allowed := func(v any) bool {
		return slices.ContainsFunc(o.Choices, func(choice any) bool { return value.Equal(choice, v) })
	}
	shown := func(values ...any) string { return strings.Join(value.Strs(values), ", ") }
	v := args.Value(o.Name)
	if list, ok := v.(*value.List); ok {
		if wrong := slices.DeleteFunc(slices.Clone(list.Items), allowed); len(wrong) > 0 {
			return fmt.Sprintf("value of %s must be one or more of: %s. Got no match for: %s", o.Name, shown(o.Choices...), o.hide(shown(wrong...)))
		}
		return ""
	}
	if v == "True" || v == "False" { // YAML may have made a bool of a choice such as "yes"
		for _, choice := range o.Choices {
			if truth, ok := value.Bool(value.Str(choice)); ok && truth == (v == "True") && !allowed(v) {
				args.Put(o.Name, choice)
				return ""
			}
		}
	}
	if !allowed(v) {
		return fmt.Sprintf("value of %s must be one of: %s, got: %s", o.Name, shown(o.Choices...), o.hide(shown(v)))
	}
	return ""
}

func (o Option) hide(text string) string {
	if o.Secret {
		return "********"
	}
	return text
}

func (s Spec) rules(args *value.Map, present func([]string) []string, complain func(string, ...any)) {
	for _, group := range s.Together {
		if n := len(present(group)); n > 0 && n < len(group) {
			complain("parameters are required together: %s", strings.Join(group, ", "))
		}
	}
	for _, group := range s.OneOf {
		if len(present(group)) == 0 {
			complain("one of the following is required: %s", strings.Join(group, ", "))
		}
	}
	for _, rule := range s.Conditions {
		lacking := slices.DeleteFunc(slices.Clone(rule.Requires), func(name string) bool { return !absent(args, name) })
		switch {
		case absent(args, rule.Option) || len(lacking) == 0 || rule.Any && len(lacking) < len(rule.Requires):
		case rule.Equals == nil:
			complain("missing parameter(s) required by '%s': %s", rule.Option, strings.Join(lacking, ", "))
		case value.Equal(args.Value(rule.Option), rule.Equals):
			which := "all"
			if rule.Any {
				which = "any"
			}
			complain("%s is %s but %s of the following are missing: %s", rule.Option, value.Str(rule.Equals),
				which, strings.Join(lacking, ", "))
		}
	}
}

func (c *checker) nested(s Spec, v any, within string) any {
	switch v := v.(type) {
	case *value.Map:
		return c.spec(s, v, within)
	case *value.List:
		checked := new(value.List)
		for _, item := range v.Items {
			checked.Items = append(checked.Items, c.nested(s, item, within))
		}
		return checked
	}
	c.problems = append(c.problems, fmt.Sprintf("value of '%s' must be of type dict or list of dicts", within))
	return v
}
