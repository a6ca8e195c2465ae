package modules

import (
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
)

func init() {
	register(&Module{Name: "service", Open: true, Async: true, run: service, Spec: argspec.Spec{Options: passedOn(systemdOptions, []argspec.Option{
		{Name: "use"}, {Name: "pattern"}, {Name: "runlevel"}, {Name: "sleep"}, {Name: "arguments", Aliases: []string{"args"}},
	}...)}})
}

func service(c *Call) error {
	return manager{
		fact: "service_mgr", names: []string{"systemd", "systemd_service"}, sign: `read -r _first </proc/1/comm && [ "$_first" = systemd ]`,
		run: func(inner *Call, guard string) error {
			err := systemd(inner, guard)
			for _, option := range []string{"pattern", "runlevel", "sleep", "arguments"} {
				if err == nil && c.Args.Has(option) {
					c.Run.Warn(`Ignoring "` + option + `" as it is not used in "systemd"`)
				}
			}
			return err
		},
	}.handOver(c, strings.ToLower(c.Args.Text("use")))
}
