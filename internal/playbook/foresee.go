package playbook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// foresee refuses a node that is certain to fail if it runs. Where it may never run, or the playbook provides
// for its failing, that is only worth a warning.
func (l *loading) foresee(t *Task) error {
	var err error
	if t.Module != nil {
		err = cmp.Or(l.widen(t), t.checkValues())
	}
	uses, templateErr := t.checkTemplates()
	l.notePlugins(uses, t.mustSucceed() && !l.unsure)
	l.unsure = l.unsure || t.Kind >= Meta
	err = cmp.Or(err, templateErr)
	if err == nil || t.mustSucceed() {
		return err
	} else if conditions := t.Gathered("when"); len(conditions) > 0 && !t.MayFail() && !t.isNever() {
		if _, broken := jinja.CheckCondition(conditions[0].Value, conditions[0].Pos); broken != nil { // nothing guards the first
			return broken
		}
	}
	l.Files.Warn(err)
	return nil
}

func (t *Task) isNever() bool {
	return slices.ContainsFunc(t.Gathered("tags"), func(e value.Entry) bool { return strings.Contains(value.Repr(e.Value), "never") })
}

func (t *Task) mustSucceed() bool {
	return !t.MayFail() && len(t.Gathered("when")) == 0 && !t.isNever()
}

// MayFail reports whether the playbook provides for the task's failing.
func (t *Task) MayFail() bool {
	for node := range t.Lineage() {
		if ignored := node.Keywords.Value("ignore_errors"); ignored != nil && ignored != false || node.Keywords.Value("rescue") != nil {
			return true
		}
	}
	return t.Keywords.Value("failed_when") != nil
}

// checkValues looks for a value that its option does not take.
func (t *Task) checkValues() error {
	m := t.Module
	for _, e := range t.Args.Entries() {
		i := slices.IndexFunc(m.Options, func(o argspec.Option) bool { return o.Name == e.Key || slices.Contains(o.Aliases, e.Name()) })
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
func (t *Task) checkTemplates() (all []jinja.Use, err error) {
	for _, e := range slices.Concat(t.Keywords.Entries(), t.Args.Entries()) {
		_, isKeyword := t.Keywords.Get(e.Key)
		var uses []jinja.Use
		switch name := e.Name(); {
		case isKeyword && slices.Contains([]string{"name", "vars", "args", "block", "rescue", "always", "module_defaults"}, name):
		case isKeyword && slices.Contains([]string{"when", "until", "changed_when", "failed_when"}, name), t.Module != nil && name == t.Module.Unrendered:
			uses, err = jinja.CheckCondition(e.Value, e.Pos)
		default:
			uses, err = jinja.Check(e.Value, e.Pos)
		}
		if all = append(all, uses...); err != nil {
			break
		}
	}
	return all, err
}
