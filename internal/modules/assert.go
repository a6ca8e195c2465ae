package modules

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "assert", Local: true, Unrendered: "that", run: assert, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "that", Type: argspec.Raw, Required: true},
		{Name: "fail_msg", Aliases: []string{"msg"}, Type: argspec.Raw, Default: "Assertion failed"},
		{Name: "success_msg", Type: argspec.Raw, Default: "All assertions passed"},
		{Name: "quiet", Type: argspec.Bool, Default: false},
	}}})
}

func assert(c *Call) error {
	that := c.Args.Value("that")
	if value.IsTemplate(that) { // it may stand for a list of conditions; if not, any error comes again below
		if rendered, _ := c.Env.Render(that, c.At, c.Vars); rendered != nil {
			if _, isList := value.Items(rendered); isList {
				that = rendered
			}
		}
	}
	for _, condition := range value.AsList(that) {
		holds, err := c.Env.Holds(condition, c.At, c.Vars)
		if err != nil {
			return err
		} else if !holds {
			c.Verbose = !c.Args.Flag("quiet")
			c.set("failed", true, "evaluated_to", false, "assertion", condition, "msg", c.Args.Value("fail_msg"))
			return nil
		}
	}
	c.Verbose = !c.Args.Flag("quiet")
	c.set("msg", c.Args.Value("success_msg"))
	return nil
}
