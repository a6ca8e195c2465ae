package playbook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// inCollection returns the path of something in a collection, given as NAMESPACE.NAME, or "".
func (l *Loader) inCollection(collection, inside, playbookDir string) string {
	for _, root := range append([]string{filepath.Join(playbookDir, "collections")}, l.CollectionsPath...) {
		root = filepath.Join(strings.TrimSuffix(filepath.Clean(root), "/ansible_collections"), "ansible_collections")
		if dir := filepath.Join(root, strings.Replace(collection, ".", "/", 1)); isDir(dir) {
			if _, err := os.Stat(filepath.Join(dir, inside)); err == nil {
				return filepath.Join(dir, inside)
			}
			break // the first copy of a collection hides the others
		}
	}
	return ""
}

// splitFullName returns the collection and the path within it of a name such as acme.web.server.
func splitFullName(name string) (collection, path string, ok bool) {
	parts := strings.Split(name, ".")
	if len(parts) < 3 || strings.Contains(name, "/") {
		return "", "", false
	}
	return parts[0] + "." + parts[1], filepath.Join(parts[2:]...), true
}

// locate sets a role's names and folder. Use is where it is named, and use.Role the role that names it.
func (l *Loader) locate(role *Role, name string, use *Task) error {
	top := use.Play.Root.Dir
	var collections []string
	collection, short, isFull := splitFullName(name)
	if isFull {
		collections = []string{collection}
	} else {
		if short = name; use.Role != nil && use.Role.Collection != "" {
			collections = []string{use.Role.Collection}
		}
		for _, e := range slices.Backward(use.Gathered("collections")) {
			collections = append(collections, value.Strs(value.AsList(e.Value))...)
		}
	}
	for _, collection := range collections {
		if dir := l.inCollection(collection, filepath.Join("roles", short), top); dir != "" && short != "" {
			role.Name, role.Collection, role.Dir = filepath.Base(short), collection, dir
			return nil
		}
	}

	dirs := append([]string{filepath.Join(top, "roles")}, l.RolesPath...)
	if use.Role != nil {
		dirs = append(dirs, filepath.Dir(use.Role.Dir))
	}
	dirs = append(dirs, top)
	var others []string
	for _, dir := range append(dirs, l.Files.Config.Caller.Dir) {
		path := l.Files.Config.Caller.ExpandHome(name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if isDir(path) && name != "" {
			role.Name, role.Dir = name, filepath.Clean(path)
			return nil
		}
		entries, _ := os.ReadDir(dir) // it need not exist
		for _, entry := range entries {
			if entry.IsDir() {
				others = append(others, entry.Name())
			}
		}
	}
	return NotFound{fault.At(use.At, "the role '%s' was not found in %s", name, strings.Join(dirs, ":")).DidYouMean(name, others)}
}

// NotFound is the error for a playbook or a role that is missing, as opposed to one that is wrong.
type NotFound struct{ error }

func (n NotFound) Unwrap() error { return n.error }

// locatePlaybook returns the path of a playbook that is named from a folder, and its collection if it has one.
func (l *Loader) locatePlaybook(name, from string) (path, collection string) {
	if path = l.Files.Config.Caller.ExpandHome(name); !filepath.IsAbs(path) {
		path = filepath.Join(from, path)
	}
	if _, err := os.Stat(path); err == nil {
		return path, ""
	}
	if collection, short, ok := splitFullName(strings.TrimSuffix(strings.TrimSuffix(name, ".yml"), ".yaml")); ok {
		for _, ending := range []string{".yml", ".yaml"} {
			if found := l.inCollection(collection, filepath.Join("playbooks", short+ending), from); found != "" {
				return found, collection
			}
		}
	}
	return path, ""
}
