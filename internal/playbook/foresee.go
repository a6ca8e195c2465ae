package playbook

import (
	"cmp"
	"slices"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// foresee refuses a node that is certain to fail if it runs. Where the playbook provides for its failing,
// that may be meant, and is only worth a warning.
func (l *loading) foresee(t *Task) error {
	err := cmp.Or(t.checkOptions(), t.checkTemplates())
	if err == nil || !t.mayFail() {
		return err
	}
	l.Files.Warn(err)
	return nil
}

func (t *Task) mayFail() bool {
	for node := range t.Lineage() {
		if ignored := node.Keywords.Value("ignore_errors"); ignored != nil && ignored != false || node.Keywords.Value("rescue") != nil {
			return true
		}
	}
	return t.Keywords.Value("failed_when") != nil
}

// checkOptions looks for an option that the module does not have, or a value that it does not take.
func (t *Task) checkOptions() error {
	m := t.Module
	if m == nil {
		return nil
	}
	for _, e := range t.Args.Entries() {
		i := slices.IndexFunc(m.Options, func(o argspec.Option) bool { return o.Name == e.Key || slices.Contains(o.Aliases, e.Name()) })
		if i < 0 && (!m.Open || e.Key == modules.FreeForm) {
			return m.Unknown(e.Name()).At(e.Pos)
		}
		text, isText := value.Text(e.Value)
		if i < 0 || !isText || value.IsTemplate(e.Value) {
			continue
		}
		if _, problems := (argspec.Spec{Options: m.Options[i : i+1]}).Check(value.MapOf(e.Key, e.Value)); problems != nil {
			return fault.At(e.Pos, "%s", problems[0]).DidYouMean(text, value.Strs(m.Options[i].Choices))
		}
	}
	return nil
}

// checkTemplates leaves out variables, which may never be used.
func (t *Task) checkTemplates() error {
	for _, e := range slices.Concat(t.Keywords.Entries(), t.Args.Entries()) {
		_, isKeyword := t.Keywords.Get(e.Key)
		var err error
		switch name := e.Name(); {
		case isKeyword && slices.Contains([]string{"name", "vars", "args", "block", "rescue", "always", "module_defaults"}, name):
		case isKeyword && slices.Contains([]string{"when", "until", "changed_when", "failed_when"}, name), t.Module != nil && name == t.Module.Unrendered:
			err = jinja.CheckCondition(e.Value, e.Pos)
		default:
			err = jinja.Check(e.Value, e.Pos)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
