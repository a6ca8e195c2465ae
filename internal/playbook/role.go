package playbook

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// Role is one use of a role.
type Role struct {
	Name       string // without its collection
	Collection string
	Dir        string
	// Parent depends on this role, or includes it.
	Parent       *Role
	Dependencies []*Role
	// Defaults and Vars are from its files. Given is the keyword vars of this use, and Params the rest of its entry.
	Defaults, Vars, Given, Params *value.Map
	// Key is equal for uses that count as one, of which a host runs the first unless it is Repeatable.
	Key        string
	Repeatable bool
	// Included says that a task brought it in.
	Included bool
}

// FullName returns the role's name with its collection.
func (r *Role) FullName() string { return strings.TrimPrefix(r.Collection+"."+r.Name, ".") }

// partNames are the folders of a role for which a file other than main can be chosen.
var partNames = [4]string{"tasks", "vars", "defaults", "handlers"}

// roles loads the entries of the keywords roles or dependencies, each as a block.
func (l *loading) roles(list value.Entry, parent *Task) (uses []*Task, err error) {
	items, isList := value.Items(list.Value)
	if !isList && list.Value != nil {
		return nil, fault.At(list.Pos, "%s must be a list", list.Name())
	}
	for _, item := range items {
		use, role := parent.child(Block, startOf(item, list.Pos), new(value.Map)), &Role{Params: new(value.Map)}
		written, isMap := item.(*value.Map)
		for _, e := range written.Entries() {
			if slices.Contains(roleKeywords, e.Name()) {
				use.Keywords.Set(e)
			} else {
				role.Params.Set(e)
			}
		}
		if isMap {
			item = cmp.Or(written.Value("role"), written.Value("name"), written.Value("src"))
		}
		if use.Keywords, err = checked(use.Keywords, "a role", roleKeywords); err != nil {
			return nil, err
		} else if _, isText := value.Text(item); !isText {
			return nil, fault.At(use.At, "the entry names no role").WithHint(`write "- role: NAME"`)
		}
		name, err := l.Render(value.Entry{Value: item, Pos: use.At}, parent)
		if err != nil {
			return nil, err
		}
		role.Given = use.Vars()
		use.Keywords.Delete("vars") // they rank with the role's, not with a block's
		if err := l.role(use, role, Target{Role: value.Str(name)}); err != nil {
			return nil, err
		}
		uses = append(uses, use)
	}
	return uses, nil
}

// role fills in a role, and makes its dependencies and its tasks the block of use.
func (l *loading) role(use *Task, role *Role, target Target) (err error) {
	if err := l.locate(role, target.Role, use); err != nil {
		return err
	}
	if role.Parent, use.Role = use.Role, role; role.Collection == "" {
		l.Bridge.Offer(role.Dir, false)
	}
	for other := role; !other.Included && other.Parent != nil; other = other.Parent {
		if other.Parent.Dir == role.Dir {
			return fault.At(use.At, "the role %q depends on itself", role.Name)
		}
	}
	identity := []any{role.Name, role.Dir, value.ListOf(target.from[:]), role.Included, role.Params, role.Given, use.Keywords.Value("when"), use.Keywords.Value("tags")}
	if role.Included {
		identity = append(identity, cmp.Or(use.Parent.Vars(), use.Parent.Parent.Params))
	}
	role.Key = string(value.JSON{SortKeys: true}.Append(nil, value.Tuple(identity)))

	var paths [4]string
	for i, part := range partNames {
		if paths[i] = role.file(part, target.from[i]); paths[i] == "" && target.from[i] != "" {
			return fault.At(use.At, "Could not find specified file in role: %s/%s", part, target.from[i])
		}
	}
	meta, err := l.varsAt(role.file("meta", ""))
	if err == nil {
		role.Vars, err = l.varsAt(paths[1])
	}
	if err == nil {
		role.Defaults, err = l.varsAt(paths[2])
	}
	if err == nil {
		err = l.readMeta(use, meta)
	}
	if err != nil {
		return err
	}

	body := use.child(RoleBody, use.At, nil)
	use.Block = append(use.Block, body)
	if !target.unchecked {
		if body.Block, err = l.validation(body, meta, cmp.Or(target.from[0], "main")); err != nil {
			return err
		}
	}
	if paths[3] != "" {
		among := use.child(Block, use.At, nil)
		among.IsHandler = true
		handlers, err := l.tasksFile(paths[3], among)
		if l.offer.Handlers = append(l.offer.Handlers, slices.Collect(Leaves(handlers))); err != nil {
			return err
		}
	}
	if paths[0] != "" {
		tasks, err := l.tasksFile(paths[0], body)
		body.Block = append(body.Block, tasks...)
		return err
	}
	return nil
}

func (l *loading) readMeta(use *Task, meta *value.Map) (err error) {
	known := strings.Fields("allow_duplicates argument_specs collections dependencies galaxy_info")
	for _, e := range meta.Entries() {
		if !slices.Contains(known, e.Name()) && !slices.Contains(roleKeywords, e.Name()) {
			return fault.At(e.Pos, "%q is not a keyword of a role's meta file", e.Name()).DidYouMean(e.Name(), known)
		}
	}
	if role := use.Role; !role.Included {
		role.Repeatable, _ = value.Bool(value.Str(meta.Value("allow_duplicates")))
	}
	if e, ok := meta.Get("collections"); ok {
		use.Keywords = use.Keywords.Clone()
		use.Keywords.Set(e)
	}
	dependencies, _ := meta.Get("dependencies")
	use.Block, err = l.roles(dependencies, use)
	for _, dependency := range use.Block {
		use.Role.Dependencies = append(use.Role.Dependencies, dependency.Role)
	}
	return err
}

// validation returns the task that checks a role's arguments, if the role has a specification for this entry point.
func (l *loading) validation(body *Task, meta *value.Map, entry string) (_ []*Task, err error) {
	role := body.Role
	if path := role.file("meta", "argument_specs"); path != "" {
		if meta, err = l.Files.Vars(path); err != nil {
			return nil, err
		}
	}
	specs, _ := meta.Value("argument_specs").(*value.Map)
	spec, _ := specs.Value(entry).(*value.Map)
	if spec.Len() == 0 {
		return nil, nil
	}
	name := "Validating arguments against arg spec '" + entry + "'"
	if about, ok := value.Text(spec.Value("short_description")); ok {
		name += " - " + about
	}
	t := body.child(Module, startOf(spec, body.At), value.MapOf("name", name, "tags", "always"))
	t.Action, t.Module = "ansible.builtin.validate_argument_spec", modules.Find("validate_argument_spec")
	t.Args = value.MapOf("argument_spec", cmp.Or[any](spec.Value("options"), new(value.Map)), "provided_arguments", role.Params.Clone(),
		"validate_args_context", value.MapOf("type", "role", "name", role.Name, "argument_spec_name", entry, "path", role.Dir))
	return []*Task{t}, nil
}

// file returns the path of a file or folder in one of a role's folders, or "". The default name is main.
func (r *Role) file(folder, name string) string {
	endings := []string{"", ".yml", ".yaml", ".json"}
	if name == "" {
		name, endings = "main", append(endings[1:], "")
	}
	for _, ending := range endings {
		path := filepath.Join(r.Dir, folder, name+ending)
		if info, err := os.Stat(path); err == nil && (!info.IsDir() || folder == "vars" || folder == "defaults") {
			return path
		}
	}
	return ""
}

// varsAt reads a file of variables, or a folder of them. An empty path has none.
func (l *loading) varsAt(path string) (*value.Map, error) {
	vars := new(value.Map)
	if path == "" {
		return vars, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return l.Files.Vars(path)
	}
	return vars, filepath.WalkDir(path+"/", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name()[0] == '.' || !slices.Contains([]string{"", ".yml", ".yaml", ".json"}, filepath.Ext(file)) {
			return err
		}
		more, err := l.Files.Vars(file)
		vars.Update(more)
		return err
	})
}
