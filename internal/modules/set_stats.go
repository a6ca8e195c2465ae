package modules

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "set_stats", Local: true, run: setStats, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "data", Type: argspec.Dict, Required: true},
		{Name: "per_host", Type: argspec.Bool, Default: false}, {Name: "aggregate", Type: argspec.Bool, Default: true},
	}}})
}

func setStats(c *Call) error {
	written, _ := c.Written.Value("data").(*value.Map)
	data, err := c.named(c.Args.Value("data").(*value.Map), written)
	if err == nil {
		c.Stats = value.MapOf("data", data, "per_host", c.Args.Flag("per_host"), "aggregate", c.Args.Flag("aggregate"))
		c.set("ansible_stats", c.Stats)
	}
	return err
}
