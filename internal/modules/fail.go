package modules

import "github.com/pinhop/pinhop/internal/argspec"

func init() {
	register(&Module{Name: "fail", Local: true, run: fail, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "msg", Type: argspec.Raw, Default: "Failed as requested from task"},
	}}})
}

func fail(c *Call) error {
	c.set("failed", true, "msg", c.Args.Value("msg"))
	return nil
}
