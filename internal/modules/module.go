// Package modules holds the native modules. The controller does their thinking; the host needs only a POSIX
// shell and coreutils or BusyBox. It may import shell, facts, lookup and what these may, and knows the engine
// only as Run and Way.
//
// A module is the file of its name, and any further NAME_*.go. It registers itself (module.go), works on a
// Call (call.go), and succeeds, fails, or declines in favour of Ansible's own (failure.go).
//
// One that works on files asks all that it needs in one round trip (survey.go), reads the answer (view.go,
// node.go), and makes its change in a second (change.go, attributes.go, write.go, deliver.go). One that
// drives a host's tools sends errands (errands.go), and one that starts a user's program uses launch.go.
// Requests to web servers are in http_*.go, async in job.go, and what the bridge needs for modules that are
// not native in foreign.go and stage.go.
package modules

import (
	"errors"
	"maps"
	"slices"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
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
