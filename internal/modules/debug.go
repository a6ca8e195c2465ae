package modules

import (
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "debug", Local: true, run: debug, Spec: argspec.Spec{
		Options: []argspec.Option{
			{Name: "msg", Type: argspec.Raw, Default: "Hello world!"}, {Name: "var", Type: argspec.Raw},
			{Name: "verbosity", Type: argspec.Int, Default: int64(0)},
		},
		Exclusive: [][]string{{"msg", "var"}},
	}})
}

// variablePath matches an expression that can do nothing but read.
var variablePath = lazyregexp.New(`^\w+(\.\w+|\[(\d+|'[^'\\]*'|"[^"\\]*")\])*$`)

func debug(c *Call) error {
	if c.Args.Int("verbosity") > c.Verbosity {
		c.set("skipped", true, "skipped_reason", "Verbosity threshold not met.")
		return nil
	}
	c.Verbose = true
	expression, isText := value.Text(c.Args.Value("var"))
	_, foreign := c.Args.Value("var").(value.Unsafe)
	switch {
	case !c.Args.Has("var"):
		c.set("msg", c.Args.Value("msg"))
		return nil
	case !isText:
		c.set(c.Args.Text("var"), c.Args.Value("var"))
		return nil
	case foreign && !variablePath().MatchString(expression):
		return fault.New("var: text from a host or a lookup is not evaluated").WithHint("write var without {{ }}, or use msg")
	}
	v, err := c.Env.Eval(expression, c.At, c.Vars)
	if jinja.IsUndefined(err) {
		_, reason, _ := strings.Cut(strings.SplitN(Message(err), "\n", 2)[0], ": ")
		v, err = "<< error 1 - "+reason+" >>", nil
	}
	if err == nil {
		c.set(expression, v)
	}
	return err
}
