package modules

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
)

func init() {
	register(&Module{Name: "ping", Async: true, run: ping, Spec: argspec.Spec{Options: []argspec.Option{{Name: "data", Default: "pong"}}}})
}

func ping(c *Call) error {
	if _, err := c.Host.Script(c.Ctx, shell.Request{Text: ":"}); err != nil {
		return err
	} else if c.Args.Text("data") == "crash" {
		return failf("Task failed: Module failed: boom")
	}
	c.set("ping", c.Args.Text("data"))
	return nil
}
