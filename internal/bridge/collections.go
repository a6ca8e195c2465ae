package bridge

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/program"
)

// Collection returns the folder of a collection, given as NAMESPACE.NAME, or "". It looks beside some playbooks, and then in some roots.
func Collection(name string, playbooks, roots []string) string {
	var all []string
	for _, dir := range playbooks {
		all = append(all, filepath.Join(dir, "collections"))
	}
	for _, root := range append(all, roots...) {
		dir := filepath.Join(strings.TrimSuffix(filepath.Clean(root), "/ansible_collections"), "ansible_collections", strings.Replace(name, ".", "/", 1))
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return dir
		}
	}
	return ""
}

// BundledCollections returns the folders in which the package ansible would have put its collections.
func BundledCollections(caller config.Caller) []string {
	path, err := filepath.EvalSymlinks(program.Find(caller, "ansible-playbook"))
	if err != nil {
		return nil
	}
	found, _ := filepath.Glob(filepath.Join(path, "../../lib*/python3*/*-packages/ansible_collections")) // a path that is no pattern matches nothing
	return found
}
