package playbook

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/fault"
)

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// inCollection returns the path of something in a collection, given as NAMESPACE.NAME, or "".
func (l *Loader) inCollection(collection, inside, playbookDir string) string {
	dir := bridge.Collection(collection, []string{playbookDir}, l.CollectionsPath)
	if _, err := os.Stat(filepath.Join(dir, inside)); err != nil || dir == "" {
		return ""
	}
	return filepath.Join(dir, inside)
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
	collection, short, isFull := splitFullName(name)
	collections := []string{collection}
	if !isFull {
		collections, short = use.collections(), name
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
