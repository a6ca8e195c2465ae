package modules

import (
	"errors"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/facts"
	"github.com/pinhop/pinhop/internal/value"
)

// A manager is the native module to which service or package hands a task, on hosts that have it.
type manager struct {
	// fact tells which one a host has, and names are this one's, of which the fact has the first.
	fact  string
	names []string
	// sign is a shell test that spares a host without facts the round trip for them. It need not hold on all that have this manager.
	sign string
	// run must put guard before all else that it sends.
	run func(c *Call, guard string) error
}

// passedOn returns a manager's options without their defaults, which must not beat its module_defaults.
func passedOn(options []argspec.Option, own ...argspec.Option) []argspec.Option {
	options = slices.Clone(options)
	for i := range options {
		options[i].Default = nil
	}
	return append(options, own...)
}

// handOver runs the manager if it is the one to use, which is the host's own if that is "" or "auto".
func (m manager) handOver(c *Call, use string) error {
	const unsure = "unknown manager"
	if use == "" || use == "auto" {
		use = c.Way.Fact(m.fact)
	}
	if use == "" {
		if err := m.runAs(c, m.names[0], "{ "+m.sign+"; } 2>/dev/null || _decline "+unsure+"\n"); !errors.Is(err, Declined{unsure}) {
			return err
		}
		found, err := facts.Gather(c.Ctx, c.Host, facts.Request{Subsets: []string{"!all", "!min", m.fact}, Warn: c.Run.Warn})
		if err != nil {
			return err
		}
		use = value.Str(found.Value("ansible_" + m.fact))
	}
	if use = strings.TrimPrefix(use, "ansible.builtin."); !slices.Contains(m.names, use) {
		return Declined{"the host's " + m.fact + " is " + use}
	}
	return m.runAs(c, use, "")
}

// runAs runs the manager with the task's arguments over that module's own module_defaults.
func (m manager) runAs(c *Call, name, guard string) error {
	module := Find(name)
	args, err := c.Run.Defaults(name)
	if err != nil {
		return err
	}
	for _, option := range module.Options {
		if e, given := c.Args.Get(option.Name); given {
			args.Set(e)
		}
	}
	args.Update(c.Others)
	if e, lacks := module.Lacks(args); lacks {
		return Declined{"it has the option " + e.Name()}
	}
	inner := *c // with the same Result
	var problems []string
	if inner.Args, problems = module.Check(args); problems != nil {
		return Declined{problems[0]} // another manager may take it
	}
	return m.run(&inner, guard)
}
