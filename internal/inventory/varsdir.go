package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// varsDir holds the group_vars and host_vars of one folder, by group or host name.
type varsDir struct {
	groups, hosts map[string][]Layer
}

func (l loader) varsDir(dir Source) error {
	groups, err := l.varsFolder(dir.child("group_vars"), func(name string) bool { return l.inv.groups[name] != nil })
	if err != nil {
		return err
	}
	hosts, err := l.varsFolder(dir.child("host_vars"), func(string) bool { return true })
	l.inv.varsDirs = append(l.inv.varsDirs, varsDir{groups, hosts})
	return err
}

// varsFolder reads, for each wanted name, the first that exists of NAME, NAME.yml, NAME.yaml and NAME.json.
func (l loader) varsFolder(folder Source, wanted func(name string) bool) (map[string][]Layer, error) {
	l.read.Add(folder.Path)
	if info, err := os.Stat(folder.Path); err != nil || !info.IsDir() {
		return nil, nil //nolint:nilerr // most projects have no such folder
	}
	files, err := l.list(folder, 0)
	if err != nil {
		return nil, err
	}
	found := map[string][]Layer{}
	for _, extension := range append([]string{""}, yamlExtensions...) {
		for _, file := range files {
			name, matches := strings.CutSuffix(file, extension)
			if _, taken := found[name]; !matches || taken || !wanted(name) {
				continue
			}
			// Without this, any stray file in host_vars would be read as an unlisted host's.
			if extension == "" && filepath.Ext(file) != "" && !l.inv.Has(name) && l.inv.groups[name] == nil {
				continue
			}
			if found[name], err = l.varsPath(folder.child(file), 0); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (l loader) varsPath(s Source, depth int) ([]Layer, error) {
	l.read.Add(s.Path)
	if info, err := os.Stat(s.Path); err != nil || !info.IsDir() {
		layer, err := varsFile(s)
		return []Layer{layer}, err
	}
	names, err := l.list(s, depth)
	if err != nil {
		return nil, err
	}
	var layers []Layer
	for _, name := range names {
		if extension := filepath.Ext(name); extension == "" || slices.Contains(yamlExtensions, extension) {
			more, err := l.varsPath(s.child(name), depth+1)
			if err != nil {
				return nil, err
			}
			layers = append(layers, more...)
		}
	}
	return layers, nil
}

func varsFile(s Source) (Layer, error) {
	text, err := textfile.Read(s.Path, s.Name)
	if err != nil {
		return Layer{}, err
	}
	if value.IsVault(text) {
		return Layer{Sealed: s.Name}, nil
	}
	document, err := value.ParseYAML(text, s.Name)
	vars, isMap := document.(*value.Map)
	if err == nil && !isMap && document != nil {
		err = fault.At(value.Pos{File: s.Name, Line: 1}, "a variables file must be a map").
			WithHint(`write each variable as "name: value"`)
	}
	return Layer{Vars: vars}, err
}
