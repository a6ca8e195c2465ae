package playbook

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

var (
	tasksOptions = argspec.Spec{Options: []argspec.Option{{Name: "file", Aliases: []string{modules.FreeForm}, Required: true}}}
	roleOptions  = argspec.Spec{Options: []argspec.Option{
		{Name: "name", Aliases: []string{"role"}, Required: true},
		{Name: "tasks_from"}, {Name: "vars_from"}, {Name: "defaults_from"}, {Name: "handlers_from"},
		{Name: "allow_duplicates", Type: argspec.Bool, Default: true}, {Name: "rolespec_validate", Type: argspec.Bool, Default: true},
		{Name: "public", Type: argspec.Bool},
	}}
)

func (t *Task) options() argspec.Spec {
	if t.Kind == IncludeRole {
		return roleOptions
	}
	return tasksOptions
}

// inclusion checks an include, or loads an import and makes t a block of what it names.
func (l *loading) inclusion(t *Task, action string) error {
	if t.Kind = IncludeTasks; strings.HasSuffix(action, "_role") {
		t.Kind = IncludeRole
	}
	dynamic, known := strings.HasPrefix(action, "include"), t.options().Names()
	if dynamic {
		known = append(known, "apply")
	}
	for _, e := range t.Args.Entries() {
		if !slices.Contains(known, e.Name()) {
			return fault.At(e.Pos, "%s has no option %q", action, e.Name()).WithHint("variables go under vars:").DidYouMean(e.Name(), known)
		}
	}
	if t.Kind == IncludeRole && t.IsHandler {
		return fault.At(t.At, "%s cannot be a handler", action).WithHint("use include_tasks")
	} else if _, err := t.applied(); dynamic || err != nil {
		return err
	} else if t.Keywords.Value("loop") != nil {
		return fault.At(t.At, "%s cannot have a loop", action).WithHint("use %s", strings.Replace(action, "import", "include", 1))
	}

	rendered, err := l.Render(value.Entry{Value: t.Args, Pos: t.At}, t)
	if err != nil {
		return fault.Of(err).WithHint("an import is read before any host is known; %s can use a host's variables",
			strings.Replace(action, "import", "include", 1))
	}
	target, err := t.Target(rendered.(*value.Map))
	if err != nil {
		return err
	}
	t.Kind = Block
	return l.bring(t, target)
}

func (t *Task) applied() (*value.Map, error) {
	e, given := t.Args.Get("apply")
	keywords, isMap := e.Value.(*value.Map)
	if given && !isMap {
		return nil, fault.At(e.Pos, "apply must be a map of keywords")
	}
	return checked(keywords, "apply", blockKeywords)
}

// Target is what an include or an import names. It is comparable.
type Target struct {
	// File is the path of a file of tasks, or else Role is the name of a role.
	File, Role string
	from       [4]string // by partNames
	again      bool
	unchecked  bool
	public     any
}

// Target returns what t names, given its rendered arguments without apply.
func (t *Task) Target(args *value.Map) (Target, error) {
	values, problems := t.options().Check(args)
	if problems != nil {
		return Target{}, fault.At(t.At, "%s: %s", t.Action, problems[0])
	} else if t.Kind == IncludeTasks {
		return Target{File: t.findTasks(strings.TrimSpace(values.Text("file")))}, nil
	}
	target := Target{Role: values.Text("name"), again: values.Flag("allow_duplicates"), unchecked: !values.Flag("rolespec_validate"), public: values.Value("public")}
	for i, part := range partNames {
		target.from[i] = values.Text(part + "_from")
	}
	return target, nil
}

// findTasks looks beside each file that led here, in the role, and last beside the playbook.
func (t *Task) findTasks(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	var dirs []string
	for node := range t.Lineage() {
		if dirs = append(dirs, node.Dir); node.Kind == RoleBody {
			dirs = append(dirs, filepath.Join(node.Role.Dir, "tasks"), node.Role.Dir)
		}
	}
	top := t.Play.Root.Dir
	for _, dir := range append(dirs, filepath.Join(top, "tasks")) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return filepath.Join(dir, name)
		}
	}
	return filepath.Join(top, name)
}

// Include loads what a dynamic include names, under a node that has its variables and those of its loop.
func (l *Loader) Include(t *Task, target Target, loop *value.Map) (*Task, Offer, error) {
	in := &loading{Loader: l, dynamic: true, including: true}
	node, err := in.include(t, target, loop)
	return node, in.offer, cmp.Or(err, Refusal(in.uses))
}

func (l *loading) include(t *Task, target Target, loop *value.Map) (*Task, error) {
	keywords, err := t.applied()
	if err != nil {
		return nil, err
	}
	stand := t.Parent.child(Block, t.At, value.MapOf("vars", t.Vars()))
	stand.Dir, stand.Params = t.Dir, t.Vars().Clone()
	stand.Params.Update(loop)
	node := stand.child(Block, t.At, keywords)
	return node, l.bring(node, target)
}

// bring makes what a target names the block of node.
func (l *loading) bring(node *Task, target Target) (err error) {
	if target.File != "" {
		node.Block, err = l.tasksFile(target.File, node)
		return err
	}
	public, given := target.public.(bool)
	role := &Role{Repeatable: target.again, Included: true}
	if !given {
		public = !l.including && !l.PrivateRoleVars
	}
	l.including = false
	use := node.child(Block, node.At, nil)
	if node.Block = []*Task{use}; public {
		l.offer.Roles = append(l.offer.Roles, role)
	}
	return l.role(use, role, target)
}

func (l *loading) tasksFile(path string, parent *Task) ([]*Task, error) {
	l.including = false
	depth := 0
	for range parent.Lineage() {
		depth++
	}
	limit := maxImportDepth
	if l.dynamic {
		limit = maxIncludeDepth
	}
	if depth > limit {
		return nil, fault.At(parent.At, "blocks, roles and files are nested more than %d deep", limit).WithHint("does a file bring in itself?")
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fault.At(parent.At, "Could not find or access '%s'", path).WithHint("a relative name is looked for beside the task's file, and beside the playbook")
	}
	document, err := l.Files.Data(path)
	if err != nil {
		return nil, err
	}
	file := parent.child(Block, parent.At, nil)
	file.Dir = filepath.Dir(path)
	file.Block, err = l.tasks(value.Entry{Value: document, Pos: value.Pos{File: l.Files.Shown(path), Line: 1}}, file)
	return []*Task{file}, err
}
