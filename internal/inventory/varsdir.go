package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// varsDir is a group_vars or a host_vars folder.
type varsDir struct {
	config.File
	names map[string]bool
}

// varsDirs are those beside the sources, and beside the playbook.
type varsDirs struct{ inventory, play []varsDir }

func (v *View) findVarsDirs() error {
	for _, source := range v.cfg.Inventories {
		if info, err := os.Stat(source.Path); err != nil {
			continue
		} else if !info.IsDir() {
			source = child(source, "..")
		}
		if err := v.addVarsDirs(source, &v.groupDirs.inventory, &v.hostDirs.inventory); err != nil {
			return err
		}
	}
	if len(v.cfg.Inventories) == 0 || v.cfg.Caller.Wary && v.trusted { // a stranger's folder has no say in a list of hosts
		return nil
	}
	return v.addVarsDirs(v.playbookDir, &v.groupDirs.play, &v.hostDirs.play)
}

func (v *View) addVarsDirs(beside config.File, groups, hosts *[]varsDir) error {
	if plugins, _ := filepath.Glob(filepath.Join(beside.Path, "vars_plugins", "*.py")); len(plugins) > 0 && !v.options.Passive {
		v.unread = append(v.unread, fault.At(child(beside, "vars_plugins").Name, "pinhop cannot run vars plugins").
			WithHint("they work under `pinhop wrap`, where Ansible reads the inventory"))
	}
	for name, dirs := range map[string]*[]varsDir{"group_vars": groups, "host_vars": hosts} {
		folder := child(beside, name)
		if info, err := os.Stat(folder.Path); err != nil || !info.IsDir() {
			continue
		}
		names, err := v.reader.folders.Get(folder.Path, func(read *stamp.Set) (map[string]bool, error) {
			read.Add(folder.Path)
			listed, err := list(folder, 0)
			names := make(map[string]bool, len(listed))
			for _, name := range listed {
				names[name] = true
			}
			return names, err
		})
		if err != nil {
			return err
		}
		*dirs = append(*dirs, varsDir{folder, names})
	}
	return nil
}

// filesOf reads, in each folder, the first that exists of NAME, NAME.yml, NAME.yaml and NAME.json.
func (v *View) filesOf(dirs []varsDir, name, owner string) (layers []Layer, err error) {
	for _, dir := range dirs {
		found, isThere := name, dir.names[name]
		for i := 0; i < len(v.settings.yamlExtensions) && !isThere; i++ {
			found = name + v.settings.yamlExtensions[i]
			isThere = dir.names[found]
		}
		if isThere {
			if layers, err = v.appendPath(layers, child(dir.File, found), owner, 0); err != nil {
				return nil, err
			}
		}
	}
	return layers, nil
}

func (v *View) appendPath(layers []Layer, s config.File, owner string, depth int) ([]Layer, error) {
	if layer, known := v.files[s.Path]; known {
		return append(layers, layer), nil
	}
	if info, err := os.Stat(s.Path); err != nil || !info.IsDir() {
		layer, err := v.readVars(s, owner)
		if err == nil {
			v.files[s.Path] = layer
		}
		return append(layers, layer), err
	} else if depth > 0 && filepath.Ext(s.Path) != "" {
		return layers, nil
	}
	names, err := list(s, depth)
	for i := 0; i < len(names) && err == nil; i++ {
		name, extension := names[i], filepath.Ext(names[i])
		if name[0] != '.' && !strings.HasSuffix(name, "~") && (extension == "" || slices.Contains(v.settings.yamlExtensions, extension)) {
			layers, err = v.appendPath(layers, child(s, name), owner, depth+1)
		}
	}
	return layers, err
}

// varsFile is cached without its vault opened, since the next request may not have the password.
type varsFile struct {
	vars   *value.Map
	sealed string
	notes  []error
}

func (f *varsFile) parse(text, name string) error {
	document, err := value.ParseYAML(text, name, func(note error) { f.notes = append(f.notes, note) })
	f.vars, _ = document.(*value.Map)
	if err == nil && f.vars == nil && !isNothing(document) {
		return fault.At(value.Pos{File: name, Line: 1}, "a variables file must be a map").WithHint(`write each variable as "name: value"`)
	}
	return err
}

func (v *View) readVars(s config.File, owner string) (Layer, error) {
	file, err := v.reader.files.Get(s.Path+"\x00"+s.Name, func(read *stamp.Set) (*varsFile, error) {
		read.Add(s.Path)
		text, err := textfile.Read(s.Path, s.Name)
		if err != nil || value.IsVault(text) {
			return &varsFile{sealed: text}, err
		}
		file := new(varsFile)
		return file, file.parse(text, s.Name)
	})
	if err == nil && file.sealed != "" {
		var text string
		if text, err = v.openFile(file.sealed, s.Name); err == nil {
			file = new(varsFile)
			err = file.parse(text, s.Name)
		}
	}
	v.notes = append(v.notes, file.notes...)
	return Layer{file.vars, owner}, err
}
