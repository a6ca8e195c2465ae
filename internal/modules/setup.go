package modules

import (
	"errors"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/facts"
)

// gather_facts runs all fact modules, perhaps in parallel, and here setup is the only one.
func init() {
	options := []argspec.Option{
		{Name: "gather_subset", Type: argspec.List, Elements: argspec.Str, Default: "all"},
		{Name: "filter", Type: argspec.List, Elements: argspec.Str},
		{Name: "gather_timeout", Type: argspec.Int, Default: int64(10)},
		{Name: "fact_path", Type: argspec.Path, Default: "/etc/ansible/facts.d"},
	}
	register(&Module{Name: "setup", Async: true, run: setup, Spec: argspec.Spec{Options: options}})
	register(&Module{Name: "gather_facts", Async: true, run: setup, Spec: argspec.Spec{
		Options: append([]argspec.Option{{Name: "parallel", Type: argspec.Bool}}, options...),
	}})
}

func setup(c *Call) (err error) {
	c.Facts, err = facts.Gather(c.Ctx, c.Host, facts.Request{
		Subsets: c.Args.Texts("gather_subset"), Filter: c.Args.Texts("filter"),
		Path: c.Args.Text("fact_path"), Timeout: c.Args.Int("gather_timeout"), Warn: c.Run.Warn, Whole: c.Bridged,
	})
	if errors.As(err, new(facts.Lacking)) {
		return Declined{err.Error()}
	} else if err == nil {
		c.set("ansible_facts", c.Facts)
	}
	return err
}
