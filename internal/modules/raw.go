package modules

import "github.com/pinhop/pinhop/internal/argspec"

func init() {
	register(&Module{Name: "raw", run: raw, Spec: argspec.Spec{Options: []argspec.Option{{Name: FreeForm, Required: true}, {Name: "executable"}}}})
}

func raw(c *Call) error {
	if len(c.Host.Env) > 0 {
		c.Run.Warn("raw module does not support the environment keyword")
	}
	if c.Check {
		c.set("skipped", true)
		return nil
	}
	ran, err := c.Host.Raw(c.Ctx, c.Args.Text(FreeForm), c.Args.Text("executable"))
	if err != nil {
		return err
	}
	return c.exited(ran)
}
