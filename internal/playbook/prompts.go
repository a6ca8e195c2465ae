package playbook

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// Prompt is one entry of vars_prompt, unrendered.
type Prompt struct {
	At     value.Pos
	Fields *value.Map
}

var promptOptions = argspec.Spec{Options: []argspec.Option{
	{Name: "name", Required: true}, {Name: "prompt"}, {Name: "default", Type: argspec.Raw},
	{Name: "private", Type: argspec.Bool, Default: true}, {Name: "confirm", Type: argspec.Bool}, {Name: "unsafe", Type: argspec.Bool},
	{Name: "encrypt"}, {Name: "salt"}, {Name: "salt_size", Type: argspec.Int},
}}

func prompts(play *value.Map) (all []Prompt, err error) {
	e, _ := play.Get("vars_prompt")
	for _, item := range value.AsList(e.Value) {
		fields, _ := item.(*value.Map)
		if _, err := checked(fields, "vars_prompt", promptOptions.Names()); err != nil {
			return nil, err
		} else if fields.Value("name") == nil {
			return nil, fault.At(startOf(item, e.Pos), "an entry of vars_prompt has no name")
		}
		all = append(all, Prompt{startOf(item, e.Pos), fields})
	}
	return all, nil
}

// Check returns a prompt's fields, given their rendering.
func (p Prompt) Check(rendered *value.Map) (argspec.Values, error) {
	fields, problems := promptOptions.Check(rendered)
	if problems != nil {
		return fields, fault.At(p.At, "vars_prompt: %s", problems[0])
	}
	return fields, nil
}
