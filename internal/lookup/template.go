package lookup

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

var syntaxOptions = []argspec.Option{
	{Name: "variable_start_string"}, {Name: "variable_end_string"}, {Name: "comment_start_string"}, {Name: "comment_end_string"},
	{Name: "trim_blocks", Type: argspec.Bool},
}

// convert_data and jinja2_native have no effect in ansible-core 2.20, where a template always keeps its type.
func init() {
	plugins["template"] = plugin{outside: true, acts: true, run: eachTerm(template), options: append([]argspec.Option{
		{Name: "template_vars", Type: argspec.Dict}, {Name: "convert_data", Type: argspec.Bool}, {Name: "jinja2_native", Type: argspec.Bool},
	}, syntaxOptions...)}
}

func template(c *call, name string) ([]any, error) {
	path, err := c.Find("templates", name)
	if err != nil {
		return nil, c.failedAs(err, "the template file %s could not be found for the lookup", name)
	}
	t, vars := Template{Name: name, Path: path, Syntax: new(value.Map)}, c.vars
	for _, o := range syntaxOptions {
		if c.args.Has(o.Name) {
			t.Syntax.Put(o.Name, c.args.Value(o.Name))
		}
	}
	if more, ok := value.MarkUnsafe(c.args.Value("template_vars")).(*value.Map); ok { // they have been rendered once
		vars = jinja.Over(more, vars)
	}
	rendered, err := render(c.Controller, t, vars, (*jinja.Env).Value)
	return []any{rendered}, err
}
