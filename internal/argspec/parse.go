package argspec

import (
	"slices"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// Parse reads a specification as meta/argument_specs.yml has it. Rules holds mutually_exclusive and its kin, and may be nil.
func Parse(options, rules *value.Map) (s Spec, err error) {
	for _, e := range options.Entries() {
		written, ok := e.Value.(*value.Map)
		if !ok && e.Value != nil {
			return s, fault.New("the specification of the argument %q is not a map", e.Name())
		}
		fields := Values{written}
		o := Option{
			Name: e.Name(), Aliases: fields.Texts("aliases"), Type: Type(fields.Text("type")), Elements: Type(fields.Text("elements")),
			Default: written.Value("default"),
		}
		o.Required, _ = value.Bool(fields.Text("required"))
		o.Secret, _ = value.Bool(fields.Text("no_log"))
		o.Choices, _ = value.Items(written.Value("choices"))
		for _, t := range []Type{o.Type, o.Elements} {
			if !slices.Contains(types, t.name()) {
				return s, fault.New("the argument %q has the unknown type %q", o.Name, t).Suggest(string(t), types)
			}
		}
		if inner, ok := written.Value("options").(*value.Map); ok && (o.Type == Dict || o.Elements == Dict) {
			nested, err := Parse(inner, written)
			if o.Options = &nested; err != nil {
				return s, err
			}
		}
		s.Options = append(s.Options, o)
	}
	s.parseRules(rules)
	return s, nil
}

func (s *Spec) parseRules(rules *value.Map) {
	texts := func(v any) []string {
		list, _ := List.Convert(v)
		return value.Strs(value.AsList(list))
	}
	for name, groups := range map[string]*[][]string{"mutually_exclusive": &s.Exclusive, "required_one_of": &s.OneOf, "required_together": &s.Together} {
		written, _ := value.Items(rules.Value(name))
		for _, group := range written {
			*groups = append(*groups, texts(group))
		}
	}
	conditions, _ := value.Items(rules.Value("required_if"))
	for _, condition := range conditions {
		if parts, _ := value.Items(condition); len(parts) >= 3 {
			s.Conditions = append(s.Conditions, Condition{value.Str(parts[0]), parts[1], texts(parts[2]), len(parts) > 3 && parts[3] == true})
		}
	}
	by, _ := rules.Value("required_by").(*value.Map)
	for _, e := range by.Entries() {
		s.Conditions = append(s.Conditions, Condition{Option: e.Name(), Requires: texts(e.Value)})
	}
}
