package modules

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "add_host", Local: true, Once: true, Open: true, run: addHost, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "name", Aliases: []string{"host", "hostname"}}, {Name: "groups", Aliases: []string{"group", "groupname"}, Type: argspec.List},
	}}})
}

func addHost(c *Call) error {
	name, vars := c.Args.Text("name"), c.Others
	if name == "" {
		return failf("name, host or hostname needs to be provided")
	}
	if host, port, err := net.SplitHostPort(name); err == nil {
		if n, err := strconv.Atoi(port); err == nil {
			name = host
			vars.Set(value.Entry{Key: "ansible_ssh_port", Value: int64(n), Pos: c.At})
		}
	}
	var groups []string
	for _, group := range c.Args.Texts("groups") {
		if group = strings.TrimSpace(group); group != "" && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	changed, err := c.Run.AddHost(name, groups, vars)
	c.set("changed", changed, "add_host", value.MapOf("host_name", name, "groups", value.ListOf(groups), "host_vars", vars))
	return err
}
