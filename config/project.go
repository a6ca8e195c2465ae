package config

import (
	"path/filepath"
	"slices"
	"strings"
)

// Project returns the project of the inventory at path: the nearest folder above it with a
// pinhop.yaml, ansible.cfg or .git; else the caller's folder, if that holds it; else its own.
// A relative path starts from the caller's folder.
func (c Caller) Project(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range []string{FileName, "ansible.cfg", ".git"} {
			if exists(filepath.Join(dir, marker)) {
				return dir
			}
		}
	}
	if strings.HasPrefix(path, c.Dir+"/") {
		return c.Dir
	}
	return filepath.Dir(path)
}

// InventoryID names an inventory in two ways, either of which is enough to recognise it: a project
// keeps its pins when it moves, and when it is used from another folder.
type InventoryID struct {
	InProject string // the paths of its sources within their project
	Absolute  string
}

// InventoryID returns the name under which pins are kept for the configured inventory.
func (c *Config) InventoryID() InventoryID {
	var inProject, absolute []string
	for _, f := range c.Inventories {
		if f.Path == "" {
			inProject, absolute = append(inProject, f.Name), append(absolute, f.Name)
			continue
		}
		relative := strings.TrimPrefix(f.Path, c.Caller.Project(f.Path)+"/")
		inProject, absolute = append(inProject, relative), append(absolute, f.Path)
	}
	slices.Sort(inProject)
	slices.Sort(absolute)
	return InventoryID{strings.Join(inProject, " "), strings.Join(absolute, " ")}
}

// PinnedAs is InventoryID, but without the absolute path if the project has Pins of its own.
func (c *Config) PinnedAs() InventoryID {
	id := c.InventoryID()
	if c.Pins.Path != "" {
		id.Absolute = ""
	}
	return id
}
