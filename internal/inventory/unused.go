package inventory

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

// Unused is a file or a folder of variables that no host gets.
type Unused struct{ Name, Why, Hint string }

// UnusedVars returns what the group_vars and host_vars folders hold in vain.
func (v *View) UnusedVars() (all []Unused) {
	groups := []string{"all", "ungrouped"}
	for i := 0; i < len(groups); i++ {
		for _, child := range v.Group(groups[i]).Children {
			if !slices.Contains(groups, child.Name) {
				groups = append(groups, child.Name)
			}
		}
	}
	all = v.unused(v.groupDirs, "group", groups, func(name string) bool { return v.Group(name) != nil })
	return append(all, v.unused(v.hostDirs, "host", v.Names(), func(name string) bool { return v.Has(name) || IsLocalhost(name) })...)
}

func (v *View) unused(dirs varsDirs, kind string, names []string, exists func(string) bool) (all []Unused) {
	endings := append([]string{""}, v.settings.yamlExtensions...)
	seen := map[string]bool{} // the playbook often lies beside the inventory
	for _, dir := range slices.Concat(dirs.inventory, dirs.play) {
		if seen[dir.Path] {
			continue
		}
		seen[dir.Path] = true
		for _, file := range slices.Sorted(maps.Keys(dir.names)) {
			owner := file
			if ending := filepath.Ext(file); slices.Contains(endings, ending) && !exists(file) {
				owner = strings.TrimSuffix(file, ending)
			}
			read := owner + endings[slices.IndexFunc(endings, func(ending string) bool { return dir.names[owner+ending] })]
			switch name := child(dir.File, file).Name; {
			case file[0] == '.', strings.HasSuffix(file, "~"), slices.Contains([]string{".md", ".rst", ".txt", ".example", ".sample"}, filepath.Ext(file)), file == "README":
			case !exists(owner):
				all = append(all, Unused{name, "matches no " + kind, fault.New("").DidYouMean(owner, names).Hint})
			case read != file:
				all = append(all, Unused{name, "is hidden by " + read, "only the first is read; put both into a folder of that name"})
			}
		}
	}
	return all
}
