package playbook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// Way is how a module or a plugin is run.
type Way string

// The ways. A Standalone module is a program that needs no Ansible.
const (
	Native     Way = "native"
	Standalone Way = "standalone"
	Bridged    Way = "bridged"
	Missing    Way = "missing"
)

// Use is a module, a filter, a test or a lookup, and a place that names it.
type Use struct {
	Kind, Name string
	Way        Way
	At         value.Pos
	// Problem says why it is Missing. It stops a run only if it is Needed.
	Problem error
	Needed  bool
}

// collections returns the keyword of that name, nearest first, after the collection of the task's own role.
func (t *Task) collections() (names []string) {
	if t.Role != nil && t.Role.Collection != "" {
		names = []string{t.Role.Collection}
	}
	for _, e := range slices.Backward(t.Gathered("collections")) {
		names = append(names, value.Strs(value.AsList(e.Value))...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "ansible.builtin" || name == "ansible.legacy" })
}

// Resolve returns the module that an action names within a task. The project's own comes before a native one.
func (l *Loader) Resolve(t *Task, action string) (*modules.Module, Way, error) {
	short, collections := ShortName(action), t.collections()
	if short != action {
		collections = nil
	}
	native := modules.Find(short)
	if native != nil && (short != strings.TrimPrefix(action, "ansible.legacy.") || !l.Bridge.Hides(short, collections)) {
		return native, Native, nil
	}
	m, needsAnsible, err := l.Bridge.Module(action, collections)
	switch {
	case err != nil:
		if nearest := fault.Nearest(short, slices.Concat(modules.Names(), builtIn)); nearest != "" && nearest != short {
			err = hinted{err, fault.Of(err).WithHint("did you mean %q?", nearest)}
		}
		return nil, Missing, err
	case m.FullName == "ansible.posix.synchronize" && modules.Find("synchronize") != nil: // Ansible's own would go round the daemon
		return modules.Find("synchronize"), Native, nil
	case needsAnsible:
		return m, Bridged, nil
	}
	return m, Standalone, nil
}

// hinted is an error that reads as another, and is still of its kind.
type hinted struct {
	kind    error
	reading *fault.Error
}

func (h hinted) Error() string   { return h.reading.Error() }
func (h hinted) Unwrap() []error { return []error{h.reading, h.kind} }

// Instead returns Ansible's own module in place of a native one that declines a task, or that lacks an option if one
// is named. It returns nil if Ansible has no such option either.
func (l *Loader) Instead(native *modules.Module, option string) (*modules.Module, error) {
	if native.Foreign || native.Local || native.Name == "synchronize" || option != "" && !l.Bridge.HasOption(native.Name, option) {
		return nil, nil
	}
	m, _, err := l.Bridge.Module("ansible.builtin."+native.Name, nil)
	return m, err
}

// resolve sets a task's module. One that is missing is noted, so that all can be listed together.
func (l *loading) resolve(t *Task, at value.Pos) {
	if value.IsTemplate(t.Action) || slices.Contains(builtIn, ShortName(t.Action)) {
		return
	}
	use := Use{Kind: "module", Name: t.Action, At: at, Needed: true}
	if t.Module, use.Way, use.Problem = l.Resolve(t, t.Action); use.Problem != nil {
		t.Module = modules.NewForeign(t.Action, func(*modules.Call) error { return use.Problem })
		t.Module.Options = []argspec.Option{{Name: modules.FreeForm}} // so that nothing else is held against the task
	}
	l.uses = append(l.uses, use)
}

// widen hands a task to Ansible's module if the native one lacks an option of it.
func (l *loading) widen(t *Task) error {
	e, lacks := t.Module.Lacks(t.Args)
	if !lacks {
		return nil
	}
	use := Use{Kind: "module", Name: fmt.Sprintf("%s with the option %s", t.Action, e.Name()), Way: Bridged, At: e.Pos, Needed: true}
	m, err := l.Instead(t.Module, e.Name())
	switch {
	case m != nil:
		t.Module = m
	case err != nil:
		return err
	case l.Bridge.Installed() || t.Module.Local || e.Key == modules.FreeForm || fault.Nearest(e.Name(), t.Module.Names()) != "":
		return t.Module.Unknown(e.Name()).At(e.Pos)
	default:
		use.Way, use.Problem = Missing, t.Module.Unknown(e.Name()).WithHint("if Ansible's own module has it, install ansible-core")
	}
	l.uses = append(l.uses, use)
	return nil
}

// notePlugins works out how each plugin that a template names is run. Sure says that the template will be rendered.
func (l *loading) notePlugins(uses []jinja.Use, sure bool) {
	for _, named := range uses {
		use := Use{Kind: named.Kind, Name: named.Name, Way: Native, At: named.At}
		builtIn, err := named.BuiltIn && !l.Bridge.Replaces(named.Kind, named.Name), error(nil)
		if named.Kind == "lookup" {
			builtIn, err = l.Files.Locate(named.Name)
		} else if !builtIn {
			err = l.Bridge.Find(named.Kind, named.Name)
		}
		if !builtIn {
			use.Way = Bridged
		}
		if err != nil {
			use.Way, use.Problem, use.Needed = Missing, err, !l.Bridge.Installed() || sure && named.Certain
			if named.Kind != "lookup" {
				use.Problem = hinted{err, fault.New("%s", fault.Of(err).Summary).WithHint("%s", fault.Of(named.Missing(err)).Hint)}
			}
		}
		l.uses = append(l.uses, use)
	}
}

// Refusal returns the error for the uses that are missing and needed, or nil.
func Refusal(uses []Use) error {
	var missing []Use
	for _, use := range uses {
		if use.Way == Missing && use.Needed && !slices.ContainsFunc(missing, func(other Use) bool { return other.Kind == use.Kind && other.Name == use.Name }) {
			missing = append(missing, use)
		}
	}
	if len(missing) == 0 {
		return nil
	} else if len(missing) == 1 {
		return fault.Of(missing[0].Problem).At(missing[0].At)
	}
	list := fault.New("%d modules and plugins are missing", len(missing))
	for _, use := range missing {
		hint := fault.Of(use.Problem).Hint
		if errors.As(use.Problem, new(bridge.NeedsAnsible)) {
			list.Summary = fmt.Sprintf("%d modules and plugins are not built in, and Ansible is not installed", len(missing))
		}
		if strings.HasPrefix(hint, "did you") {
			list = list.WithDetail("%s: %s %s (%s)", use.At, use.Kind, use.Name, hint)
		} else {
			list = list.WithDetail("%s: %s %s", use.At, use.Kind, use.Name).WithHint("%s", cmp.Or(list.Hint, hint))
		}
	}
	return list
}
