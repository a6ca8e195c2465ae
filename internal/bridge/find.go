package bridge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// found is what an action's name means. It has a module, an action plugin, or both.
type found struct {
	name, fullName string
	path, source   string
	action         string
	once           bool
}

var usesLibrary = lazyregexp.New(`(?m)^\s*(from|import) +(ansible(_collections\.\w+\.\w+\.plugins)?\.|\.{2,})module_utils|^\s*from +ansible +import +module_utils|#<<INCLUDE_ANSIBLE_MODULE_COMMON>>`)

// standalone reports whether it is a program that runs as it is.
func (f *found) standalone() bool {
	return f.path != "" && (isBinary(f.source) || !usesLibrary().MatchString(f.source))
}

// Hides reports whether a module or an action plugin of the project's, or of one of some collections, takes the place
// of Ansible's own of a short name.
func (b *Bridge) Hides(name string, collections []string) bool {
	hides, _ := once(b, b.current("hides", name+strings.Join(collections, ",")), func() (bool, error) {
		module, action := b.own(name, collections)
		return module != "" || action, nil
	})
	return hides
}

// own looks for a module, and for an action plugin, without asking Ansible. It follows no redirect.
func (b *Bridge) own(name string, collections []string) (module string, hasAction bool) {
	if parts := strings.Split(name, "."); len(parts) > 2 {
		collections, name = []string{parts[0] + "." + parts[1]}, filepath.Join(parts[2:]...)
	} else {
		collections = append(slices.Clip(collections), "ansible.legacy")
	}
	_, playbooks := b.offered()
	for _, collection := range collections {
		paths := slices.Concat(b.local("library", b.library, name), b.local("library", b.library, name+".*"))
		actions := b.local("action_plugins", b.cfg.Ansible.PluginPath("action"), name+".py")
		if collection != "ansible.legacy" {
			dir := Collection(collection, playbooks, b.collections)
			paths, _ = filepath.Glob(filepath.Join(dir, "plugins/modules", name+".*")) // a name that is no pattern matches nothing
			actions, _ = filepath.Glob(filepath.Join(dir, "plugins/action", name+".py"))
			if paths = append(paths, filepath.Join(dir, "plugins/modules", name)); dir == "" {
				continue
			}
		}
		paths = slices.DeleteFunc(paths, func(path string) bool {
			info, err := os.Stat(path)
			return err != nil || info.IsDir() || slices.Contains([]string{".yml", ".yaml", ".md", ".rst", ".txt", ".pyc", ".ps1", ".bak"}, filepath.Ext(path))
		})
		if len(paths)+len(actions) > 0 {
			return append(paths, "")[0], len(actions) > 0
		}
	}
	return "", false
}

// find works out what a name means. Collections are those of the keyword.
func (b *Bridge) find(name string, collections []string) (*found, error) {
	return once(b, b.current("module", name+" "+strings.Join(collections, ",")), func() (*found, error) {
		f := &found{name: name}
		path, hasAction := b.own(name, collections)
		if err := f.read(path); err != nil || f.standalone() && !hasAction {
			return f, err
		} else if !b.Installed() {
			return nil, needsAnsible("module", name)
		}
		answer, err := b.ask("module", "name", name, "collections", value.ListOf(collections))
		fields, _ := answer.(*value.Map)
		said := argspec.Values{Map: fields}
		if err != nil {
			return nil, err
		} else if said.Len() == 0 {
			return nil, fault.New("there is no module %q", name).WithHint("if it is a collection's, install that with ansible-galaxy")
		}
		f.fullName, f.action, f.once = said.Text("full_name"), said.Text("action"), said.Flag("once")
		return f, f.read(said.Text("path"))
	})
}

func (f *found) read(path string) error {
	if f.path, f.source = path, ""; path == "" {
		return nil
	}
	data, err := textfile.Bytes(path)
	if f.source = string(data); err != nil {
		return textfile.Failure(path, err)
	} else if filepath.Ext(path) == ".ps1" {
		return fault.New("%s is a module for Windows, which pinhop play does not support", f.name)
	}
	return nil
}

// Module returns what an action means to Ansible, and whether that needs Ansible to run.
func (b *Bridge) Module(name string, collections []string) (m *modules.Module, needsAnsible bool, err error) {
	f, err := b.find(name, collections)
	if err != nil {
		return nil, false, err
	}
	m = modules.NewForeign(name, func(c *modules.Call) error {
		if f.action != "" {
			return b.act(c, f, collections)
		}
		result, err := b.runModule(c, f, launch{args: c.Others, check: c.Check, job: c.Job.Limit > 0})
		if err == nil {
			c.Adopt(result)
		}
		return err
	})
	m.FullName, m.Once = f.fullName, f.once
	return m, f.action != "" || !f.standalone(), nil
}

// InGroup reports whether a group of module_defaults, named without "group/", has a module.
func (b *Bridge) InGroup(group string, m *modules.Module) (bool, error) {
	if m.FullName == "" {
		return false, nil
	}
	members, err := once(b, question{topic: "group", about: group}, func() (any, error) { return b.ask("group", "name", group) })
	return slices.Contains(value.Strs(value.AsList(members)), m.FullName), err
}

// HasOption reports whether Ansible's own module of a name documents an option. Without Ansible, none does.
func (b *Bridge) HasOption(module, option string) bool {
	if !b.Installed() {
		return false
	}
	options, _ := once(b, question{topic: "options", about: module}, func() (any, error) { // if it cannot tell, none does either
		return b.ask("options", "name", "ansible.builtin."+module)
	})
	return slices.Contains(value.Strs(value.AsList(options)), option)
}
