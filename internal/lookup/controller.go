// Package lookup is what a template or a task can reach on the controller: files along the search path,
// template files, and the lookup plugins. It may import argspec, jinja, program and config, and the packages
// below those. It reaches the inventory and Ansible only through the functions and interfaces in Controller.
package lookup

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Controller is this machine, as one task or one request sees it. It is safe for concurrent use if its functions are.
type Controller struct {
	Ctx    context.Context
	Config *config.Config
	// Path is ansible_search_path: the folders of the task's roles and of its file, and last the playbook's.
	Path    []string
	Decrypt func(value.Vaulted) (string, error)
	// Select returns the hosts of a pattern.
	Select func(pattern string) (hosts, unmatched []string, err error)
	// Folder is where first_found looks: "files" if it is empty, else "templates" or "vars".
	Folder string
	Warn   func(error) // may be nil
	// Python, if set, supplies the plugins that are not built in.
	Python jinja.Plugins
	// Parsed, if set, keeps what Data has read, with vaults opened. It must belong to one run.
	Parsed *stamp.Cache[any]
	// Foreseeing is as in jinja.Env, and keeps lookups from changing anything too.
	Foreseeing func() bool

	depth int // of templates that lookups render within one another
}

// Env returns what a template can reach.
func (c Controller) Env() *jinja.Env {
	return &jinja.Env{Decrypt: c.Decrypt, Lookup: c.run, Plugins: c.Python, Warn: c.Warn, Dir: c.Config.Caller.Dir, Getenv: c.Config.Caller.LookupEnv, Foreseeing: c.Foreseeing}
}

// PlaybookDir returns the folder from which other relative paths start.
func (c Controller) PlaybookDir() string { return c.Path[len(c.Path)-1] }

// Candidates returns where a name is looked for, in order: in each folder of the path, first under a subfolder such as "files".
func (c Controller) Candidates(subfolder, name string) []string {
	if name = c.Config.Caller.ExpandHome(name); filepath.IsAbs(name) {
		return []string{filepath.Clean(name)}
	}
	var paths []string
	for _, dir := range c.Path {
		for _, path := range []string{filepath.Join(dir, subfolder, name), filepath.Join(dir, name)} {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Find returns the first of the Candidates that exists.
func (c Controller) Find(subfolder, name string) (string, error) {
	paths := c.Candidates(subfolder, name)
	missing := fault.New("Could not find or access '%s' on the Ansible Controller.", name)
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
		missing = missing.WithDetail("searched %s", path)
	}
	return "", jinja.Reworded(missing, func() string { return "Could not find or access '" + name + "'" })
}

// Read returns a file as it is, or, if it is a vault, its contents.
func (c Controller) Read(path string) (string, error) {
	data, err := textfile.Bytes(path)
	if err != nil {
		return "", textfile.Failure(path, err)
	} else if value.IsVault(string(data)) {
		return c.Decrypt(value.Vaulted(data))
	}
	return string(data), nil
}
