package bridge

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Plugins is the jinja.Plugins of one task.
type Plugins struct {
	*Bridge
	// Controller is the task's. Quiet drops what a plugin says, for no_log.
	Controller *lookup.Controller
	Quiet      func() bool
}

var pluginName = lazyregexp.New(`^\w+(\.\w+)*$`)

// Find is as in jinja.Plugins.
func (b *Bridge) Find(kind, name string) error {
	if !b.Installed() {
		return needsAnsible(kind, name)
	}
	found, err := once(b, b.current("has "+kind, name), func() (any, error) {
		if !pluginName().MatchString(name) && kind != "lookup" { // it goes into an expression
			return false, nil
		}
		return b.ask("has", "kind", kind, "name", name)
	})
	if err == nil && found != true {
		return fault.New("there is no %s %q", kind, name).WithHint("if it is a collection's, install that with ansible-galaxy")
	}
	return err
}

// Replaces is as in jinja.Plugins. Ansible is asked only if a file of the project's has the name in it.
func (b *Bridge) Replaces(kind, name string) bool {
	if strings.Contains(name, ".") {
		return false
	}
	replaces, _ := once(b, b.current(kind, name), func() (bool, error) {
		if kind == "lookup" {
			return len(b.local("lookup_plugins", b.cfg.Ansible.PluginPath(kind), name+".py")) > 0, nil
		}
		offers := regexp.MustCompile(`['"]` + regexp.QuoteMeta(name) + `['"]\s*:|\b` + regexp.QuoteMeta(name) + `=\w`)
		if !slices.ContainsFunc(b.local(kind+"_plugins", b.cfg.Ansible.PluginPath(kind), "*.py"), func(path string) bool {
			source, _ := textfile.Bytes(path) // one that cannot be read offers nothing
			return offers.Match(source)
		}) {
			return false, nil
		}
		own, err := once(b, b.current("own", kind), func() (any, error) { return b.ask("own", "kind", kind) })
		return !b.Installed() || err != nil || slices.Contains(value.Strs(value.AsList(own)), name), nil //nolint:nilerr // Find says what is wrong
	})
	return replaces
}

// local returns the files that match a pattern, in a subfolder of each folder offered and in some other folders.
func (b *Bridge) local(subfolder string, others []string, pattern string) (paths []string) {
	folders, _ := b.offered()
	var dirs []string
	for _, folder := range folders {
		dirs = append(dirs, filepath.Join(folder, subfolder))
	}
	for _, dir := range append(dirs, others...) {
		found, _ := filepath.Glob(filepath.Join(b.cfg.Caller.ExpandHome(dir), pattern)) // a name that is no pattern matches nothing
		paths = append(paths, found...)
	}
	return paths
}

// Call is as in jinja.Plugins.
func (p Plugins) Call(kind, name string, arguments []any, named *value.Map, vars jinja.Vars) (any, error) {
	vars, env := jinja.Over(nil, vars), p.Controller.Env()
	request := value.MapOf("kind", kind, "name", name, "arguments", value.Tuple(arguments), "named", named.Clone(), "playbook_dir", p.Controller.PlaybookDir())
	variables := aboutVariables(vars, env)
	return p.converse(p.Controller.Ctx, "call", request, func(topic string, details argspec.Values) (any, error) {
		if (topic == "say" || topic == "warn") && p.Quiet != nil && p.Quiet() {
			return nil, nil
		}
		return variables(topic, details)
	})
}
