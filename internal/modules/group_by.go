package modules

import (
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "group_by", Local: true, InTurn: true, run: groupBy, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "key", Required: true}, {Name: "parents", Type: argspec.Raw, Default: "all"},
	}}})
}

func groupBy(c *Call) error {
	group := strings.ReplaceAll(c.Args.Text("key"), " ", "-")
	var parents []string
	for _, parent := range value.AsList(c.Args.Value("parents")) {
		parents = append(parents, strings.ReplaceAll(value.Str(parent), " ", "-"))
	}
	changed, err := c.Run.AddGroup(c.Name, group, parents)
	c.set("changed", changed, "add_group", group, "parent_groups", value.ListOf(parents))
	return err
}
