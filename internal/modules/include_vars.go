package modules

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	sources := [][]string{{FreeForm, "file", "dir"}}
	register(&Module{Name: "include_vars", Local: true, run: includeVars, Spec: argspec.Spec{
		Options: []argspec.Option{
			{Name: FreeForm}, {Name: "file"}, {Name: "dir"}, {Name: "name"}, {Name: "hash_behaviour", Choices: []any{"replace", "merge"}},
			{Name: "depth", Type: argspec.Int}, {Name: "files_matching"}, {Name: "ignore_files", Type: argspec.Raw},
			{Name: "extensions", Type: argspec.List, Default: value.ListOf([]string{"yaml", "yml", "json"})},
			{Name: "ignore_unknown_extensions", Type: argspec.Bool},
		},
		Exclusive: sources, OneOf: sources,
	}})
}

func includeVars(c *Call) error {
	setting, _ := c.Controller.Config.Ansible.Lookup("ANSIBLE_HASH_BEHAVIOUR", "defaults.hash_behaviour")
	merge := cmp.Or(c.Args.Text("hash_behaviour"), setting.Value) == "merge"
	variables := new(value.Map)
	paths, err := c.varsFiles()
	for i := 0; i < len(paths) && err == nil; i++ {
		var more *value.Map
		if more, err = c.Controller.Vars(paths[i]); merge {
			more = value.Merge(variables, more).(*value.Map)
		}
		variables.Update(more)
	}
	if err != nil {
		c.set("ansible_facts", new(value.Map), "ansible_included_var_files", new(value.List), "message", Message(err))
		return err
	}
	if name := c.Args.Text("name"); name != "" {
		variables = value.MapOf(name, variables)
	}
	for _, e := range variables.Entries() {
		if before, _, _ := c.Vars.Get(e.Name()); c.Args.Text("hash_behaviour") == "merge" { // one that cannot be read is replaced
			e.Value = value.Merge(before.Value, e.Value)
			variables.Set(e)
		}
	}
	c.Variables = variables
	c.set("ansible_facts", variables, "ansible_included_var_files", value.ListOf(paths))
	return nil
}

func (c *Call) varsFiles() ([]string, error) {
	if !c.Args.Has("dir") {
		path, err := c.Controller.Find("vars", strings.TrimSpace(c.Args.Text(FreeForm)+c.Args.Text("file")))
		return []string{path}, err
	}
	within := ""
	if _, inRole, _ := c.Vars.Get("role_path"); inRole { // that cannot fail
		within = "vars"
	}
	dir, err := c.Controller.Find(within, c.Args.Text("dir"))
	if err != nil {
		return nil, failf("%s directory does not exist", filepath.Join(c.Controller.PlaybookDir(), c.Args.Text("dir")))
	}
	return c.varsFilesIn(dir, 1)
}

// varsFilesIn lists a folder's files in order, and then those of its folders.
func (c *Call) varsFilesIn(dir string, depth int) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, failf("%s: %v", dir, textfile.Reason(err))
	}
	var below []string
	for _, entry := range entries {
		path, extension := filepath.Join(dir, entry.Name()), strings.TrimPrefix(filepath.Ext(entry.Name()), ".")
		wanted, err := c.wantsVarsFile(entry.Name())
		switch {
		case err != nil:
			return nil, err
		case entry.IsDir() && depth != c.Args.Int("depth"):
			more, err := c.varsFilesIn(path, depth+1)
			if below = append(below, more...); err != nil {
				return nil, err
			}
		case entry.IsDir() || !wanted:
		case slices.Contains(c.Args.Texts("extensions"), extension):
			paths = append(paths, path)
		case !c.Args.Flag("ignore_unknown_extensions"):
			return nil, failf("%s does not have a valid extension: %s", path, strings.Join(c.Args.Texts("extensions"), ", "))
		}
	}
	return append(paths, below...), nil
}

func (c *Call) wantsVarsFile(name string) (bool, error) {
	patterns := []string{c.Args.Text("files_matching")}
	for _, ignored := range value.AsList(c.Args.Value("ignore_files")) {
		for pattern := range strings.FieldsSeq(value.Str(ignored)) {
			patterns = append(patterns, pattern+"$")
		}
	}
	for i, text := range patterns {
		pattern, err := pyregex.Compile(text, 0)
		if err != nil {
			return false, failf("Invalid regular expression: %s", text)
		}
		if found, _ := pattern.MatchString(name); found != (i == 0) { // one that takes too long has not matched
			return false, nil
		}
	}
	return true, nil
}
