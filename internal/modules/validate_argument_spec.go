package modules

import (
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "validate_argument_spec", Local: true, run: validateArguments, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "argument_spec", Type: argspec.Dict, Required: true}, {Name: "provided_arguments", Type: argspec.Dict},
		{Name: "validate_args_context", Type: argspec.Raw, Default: new(value.Map)},
	}}})
}

func validateArguments(c *Call) error {
	c.set("validate_args_context", c.Args.Value("validate_args_context"))
	written := c.Args.Value("argument_spec").(*value.Map)
	spec, err := argspec.Parse(written, nil)
	if err != nil {
		return err
	}
	given := new(value.Map)
	for _, o := range spec.Options {
		e, found, err := c.Vars.Get(o.Name)
		if found && err == nil {
			e.Value, err = c.Env.Render(e.Value, e.Pos, c.Vars)
			given.Set(e)
		}
		if err != nil {
			return err
		}
	}
	provided, _ := c.Args.Value("provided_arguments").(*value.Map)
	given.Update(provided)
	if _, problems := spec.Check(given); problems != nil {
		c.set("argument_spec_data", written, "argument_errors", value.ListOf(problems))
		return failf("Validation of arguments failed:\n%s", strings.Join(problems, "\n"))
	}
	c.set("msg", "The arg spec validation passed")
	return nil
}
