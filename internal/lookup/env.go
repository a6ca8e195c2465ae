package lookup

import (
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
)

func init() {
	plugins["env"] = plugin{outside: true, run: eachTerm(env), options: []argspec.Option{{Name: "default", Type: argspec.Raw, Default: ""}}}
}

func env(c *call, term string) ([]any, error) {
	name, _, _ := strings.Cut(strings.TrimSpace(term), " ")
	if text, set := c.Config.Caller.LookupEnv(name); set {
		return []any{text}, nil
	}
	return []any{c.args.Value("default")}, nil
}
