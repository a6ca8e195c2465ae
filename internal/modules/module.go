// Package modules holds the native modules, one in each file. The controller does their thinking; the
// host needs only a POSIX shell and coreutils or BusyBox. It may import shell, facts, lookup, argspec and jinja.
package modules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

// FreeForm is the option that holds a task's text that is not KEY=VALUE.
const FreeForm = "_raw_params"

// Module describes one, and says how it is to be run.
type Module struct {
	Name string
	argspec.Spec
	// Open lets it take any further option, in Call.Others.
	Open bool
	// Unrendered is an option that it renders itself.
	Unrendered string
	// Local says that it never reaches the host. Once, that it runs for one host on behalf of all.
	// InTurn, that hosts run it one after the other.
	Local, Once, InTurn bool
	// Async says that it can be run as a job.
	Async bool
	// Foreign says that it is not native. FullName is then its name after all redirects, if it has one.
	Foreign  bool
	FullName string

	run func(*Call) error
}

var all = map[string]*Module{}

func register(m *Module) { all[m.Name] = m }

// NewForeign returns a module that is not native. Its arguments are in Call.Others.
func NewForeign(name string, run func(*Call) error) *Module {
	return &Module{Name: name, Open: true, Async: true, Foreign: true, run: run}
}

// Lacks returns the first of some arguments that the module has no option for.
func (m *Module) Lacks(args *value.Map) (value.Entry, bool) {
	names := m.Names()
	for _, e := range args.Entries() {
		if !slices.Contains(names, e.Name()) && (!m.Open || e.Key == FreeForm) {
			return e, true
		}
	}
	return value.Entry{}, false
}

// Find returns the module of a short name, or nil.
func Find(name string) *Module { return all[name] }

// Names returns the short names of all modules.
func Names() []string { return slices.Sorted(maps.Keys(all)) }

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

// Execute runs the module with rendered arguments.
func (m *Module) Execute(c *Call, args *value.Map) error {
	c.Result = value.MapOf("changed", false)
	if e, lacks := m.Lacks(args); lacks {
		return m.Unknown(e.Name())
	}
	if m.Open {
		known := m.Names()
		c.Others, args = args.Clone(), new(value.Map)
		for _, e := range slices.Clone(c.Others.Entries()) {
			if slices.Contains(known, e.Name()) {
				args.Set(e)
				c.Others.Delete(e.Key)
			}
		}
	}
	var problems []string
	if c.Args, problems = m.Check(args); problems != nil {
		return errors.New(problems[0])
	}
	for _, o := range m.Options {
		if o.Type == argspec.Path && c.Args.Has(o.Name) {
			path, err := c.Host.Expand(c.Ctx, c.Args.Text(o.Name))
			if c.Args.Put(o.Name, path); err != nil {
				return err
			}
		}
	}
	if c.Job.Limit > 0 {
		return m.runAsJob(c)
	}
	return m.run(c)
}

// Unknown returns the error for an option that the module does not have.
func (m *Module) Unknown(option string) *fault.Error {
	if option == FreeForm {
		return fault.New("the module %s takes no text but KEY=VALUE", m.Name).WithHint("quote a value that has spaces")
	}
	names := slices.DeleteFunc(m.Names(), func(name string) bool { return name == FreeForm })
	return fault.New("Unsupported parameters for (%s) module: %s", m.Name, option).Suggest(option, names)
}

// set adds keys and values, which take turns, to the result.
func (c *Call) set(pairs ...any) { c.Result.Update(value.MapOf(pairs...)) }

// Declined is the error of a module that has changed nothing, and leaves the task to Ansible's own, since it could not be exact.
type Declined struct{ Reason string }

func (d Declined) Error() string { return "pinhop cannot do this without Ansible: " + d.Reason }

// failf returns a module's own failure, which is worded as playbooks expect it.
func failf(format string, args ...any) error { return fmt.Errorf(format, args...) }

var undefinedName = lazyregexp.New(`"(\w+)" is undefined`)

// Message returns an error as the msg of a result. Playbooks look in it for Jinja's own words for what is undefined.
func Message(err error) string {
	return undefinedName().ReplaceAllString(err.Error(), "'$1' is undefined")
}

// AddLines gives a result stdout_lines and stderr_lines, where it has the text but not the lines.
func AddLines(result *value.Map) error {
	for _, stream := range []string{"stdout", "stderr"} {
		if text, ok := result.Value(stream).(string); ok && result.Value(stream+"_lines") == nil {
			lines := splitLines(text)
			if lines == nil {
				result.Put(stream, "")
				return fault.New("the command printed more than %d lines", value.MaxItems).WithHint("send its output to a file, and fetch that")
			}
			result.Put(stream+"_lines", lines)
		}
	}
	return nil
}

// splitLines is Python's splitlines. It returns nil if there are too many.
func splitLines(text string) *value.List {
	lines := new(value.List)
	for text != "" {
		if len(lines.Items) == value.MaxItems {
			return nil
		}
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			lines.Items = append(lines.Items, text)
			break
		}
		lines.Items, text = append(lines.Items, text[:end]), text[end:]
		if strings.HasPrefix(text, "\r\n") {
			text = text[1:]
		}
		_, size := utf8.DecodeRuneInString(text)
		text = text[size:]
	}
	return lines
}
