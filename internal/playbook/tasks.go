package playbook

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// tasks loads a list of tasks under a node.
func (l *loading) tasks(list value.Entry, parent *Task) (tasks []*Task, err error) {
	items, isList := value.Items(list.Value)
	if !isList && list.Value != nil {
		return nil, fault.At(list.Pos, "expected a list of tasks").WithHint("start each task with a dash")
	}
	at := list.Pos
	for _, item := range items {
		written, isMap := item.(*value.Map)
		if at = startOf(item, at); item == nil {
			continue
		} else if !isMap {
			return nil, fault.At(at, "a task after this line is not a map").WithHint(`write each as "- module: arguments"`)
		} else if l.size++; l.size > maxTasks {
			return nil, fault.At(at, "with all that it imports, this has more than %d tasks", maxTasks)
		}
		t := parent.child(Block, at, nil)
		if slices.ContainsFunc(written.Entries(), func(e value.Entry) bool { return e.Key == "block" || e.Key == "rescue" || e.Key == "always" }) {
			err = l.block(t, written)
		} else {
			err = l.task(t, written)
		}
		if err == nil {
			err = l.foresee(t)
		}
		if tasks = append(tasks, t); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

func (l *loading) block(t *Task, written *value.Map) (err error) {
	if t.Keywords, err = checked(written, "a block", blockKeywords); err != nil {
		return err
	}
	for _, part := range []struct {
		name  string
		tasks *[]*Task
	}{{"block", &t.Block}, {"rescue", &t.Rescue}, {"always", &t.Always}} {
		e, given := written.Get(part.name)
		if given && part.name != "block" && t.Block == nil {
			return fault.At(e.Pos, "%s needs a block beside it", part.name)
		} else if given && part.name != "block" && t.IsHandler && !l.dynamic {
			l.Files.Warn(fault.At(e.Pos, "%s has no effect among handlers, as in Ansible", part.name).WithHint("put the block in a file, and include that"))
			continue
		}
		if *part.tasks, err = l.tasks(e, t); err != nil {
			return err
		}
	}
	return nil
}

func (l *loading) task(t *Task, written *value.Map) error {
	keywords, err := l.takeAction(t, written)
	if err != nil {
		return err
	}
	action, what, allowed := ShortName(t.Action), "a task", taskKeywords
	if t.IsHandler {
		allowed = append(slices.Clip(allowed), "listen")
	}
	if action == "include" {
		action = t.modernise(keywords)
	} else if strings.HasPrefix(action, "include_") && t.Module == nil {
		what, allowed = action, includeKeywords
	}
	if t.Keywords, err = checked(keywords, what, allowed); err != nil {
		if what == action && fault.Of(err).Hint == "" {
			return fault.Of(err).WithHint("to give it to the included tasks, put it under apply:, or use an import")
		}
		return err
	}

	switch action {
	case "meta":
		t.Kind = Meta
		return t.checkMeta()
	case "include_tasks", "import_tasks", "include_role", "import_role":
		return l.inclusion(t, action)
	}
	t.Kind = Module
	return nil
}

func (t *Task) checkMeta() error {
	action := strings.TrimSpace(value.Str(t.Args.Value(modules.FreeForm)))
	t.Args.Put(modules.FreeForm, action)
	switch {
	case !slices.Contains(metaActions, action) || t.Args.Len() > 1:
		return fault.At(t.At, "meta has no action %q", action).Suggest(action, metaActions)
	case t.Keywords.Value("loop") != nil:
		return fault.At(t.At, "meta cannot have a loop")
	case t.IsHandler && (action == "flush_handlers" || action == "end_role"):
		return fault.At(t.At, "%s cannot be a handler", action)
	case action == "end_role" && t.Role == nil:
		return fault.At(t.At, "end_role is outside any role")
	}
	return nil
}

// modernise turns the include of 2.14 into an import or a dynamic include, and returns which.
func (t *Task) modernise(keywords *value.Map) string {
	vars, _ := keywords.Value("vars").(*value.Map)
	vars = vars.Clone()
	for _, e := range slices.Clone(t.Args.Entries()) {
		if e.Key != modules.FreeForm && e.Key != "file" {
			vars.Set(e)
			t.Args.Delete(e.Key)
		}
	}
	keywords.Put("vars", vars)
	if !value.IsTemplate(t.Args.Value(modules.FreeForm)) && keywords.Value("loop") == nil {
		return "import_tasks"
	}
	apply := new(value.Map)
	for _, e := range keywords.Entries() {
		if e.Key == "tags" || !slices.Contains(includeKeywords, e.Name()) {
			apply.Set(e)
		}
	}
	t.Args.Put("apply", apply)
	return "include_tasks"
}
