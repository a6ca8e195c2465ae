package modules

import (
	"context"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

// Call is one run of a module.
type Call struct {
	Ctx         context.Context
	Check, Diff bool
	// Bridged says that there is an Ansible, to run what a module declines.
	Bridged   bool
	NoLog     bool
	Verbosity int
	// Host is where the task runs, and Name the play's host, for which it runs.
	Host *shell.Host
	Name string
	// Title is the task's own name.
	Title string
	// Controller, Env and Vars are the task's. At is where it was written.
	Controller lookup.Controller
	Env        *jinja.Env
	Vars       jinja.Vars
	At         value.Pos
	Job        Job
	Series     shell.Series
	Run        Run
	Way        Way

	// Written are the arguments as the task has them, before they were rendered.
	Written *value.Map
	Args    argspec.Values
	Others  *value.Map
	// Result is what the task registers. A module that returns an error has failed, with that as its msg.
	Result *value.Map
	// Facts and Variables are what the module has set for the host, as facts or as by set_fact or
	// include_vars. Stats is from set_stats. Verbose asks for the result to be shown.
	Facts, Variables, Stats *value.Map
	Verbose                 bool
}

// Run is what modules need of the run that they are part of.
type Run interface {
	Warn(message string)
	// Say prints a line of progress.
	Say(line string)
	// Lock keeps other tasks of the run from editing a path on the same host, until unlock is called.
	Lock(path string) (unlock func())
	// Pause shows a prompt and waits for a line or, if wait is not zero, for that long.
	Pause(ctx context.Context, prompt string, echo bool, wait time.Duration) (typed string, err error)
	// Setting returns a variable of the host that the task runs on, or what stands in for it, or "". No fact counts.
	Setting(name string) (string, error)
	// Reset makes the next use of the host log in afresh.
	Reset(ctx context.Context) error
	// Defaults returns what module_defaults has for another module, to which the task's hands its work.
	Defaults(module string) (*value.Map, error)
	// Delegate returns the keyword delegate_to, or "".
	Delegate() string
	// AddHost and AddGroup change the inventory, and report whether they did.
	AddHost(name string, groups []string, vars *value.Map) (bool, error)
	AddGroup(host, group string, parents []string) (bool, error)
}

// set adds keys and values, which take turns, to the result.
func (c *Call) set(pairs ...any) { c.Result.Update(value.MapOf(pairs...)) }
