package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Source is a file, a folder or a comma-separated list of hosts.
type Source struct {
	Path string // absolute; empty for a list of hosts
	Name string // as the user gave it
}

func (s Source) child(name string) Source {
	return Source{filepath.Join(s.Path, name), filepath.Join(s.Name, name)}
}

var (
	yamlExtensions    = []string{".yml", ".yaml", ".json"}
	ignoredExtensions = []string{".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry"}
	ignoredNames      = []string{"group_vars", "host_vars", "vars_plugins"}
)

const maxFolderDepth = 32

type loader struct {
	inv  *Inventory
	read *stamp.Set
}

// LoadSources reads the sources in order, and adds all that it looked at to read.
func LoadSources(sources []Source, read *stamp.Set) (*Inventory, error) {
	l := loader{newInventory(), read}
	for _, source := range sources {
		var err error
		if source.Path == "" {
			err = l.hostList(source.Name)
		} else {
			err = l.source(source, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	l.inv.settle()
	return l.inv, nil
}

// Load is LoadSources with the group_vars and host_vars beside each source, and then those in
// playbookDir, if it has a path.
func Load(sources []Source, playbookDir Source, read *stamp.Set) (*Inventory, error) {
	inv, err := LoadSources(sources, read)
	if err != nil {
		return nil, err
	}
	l := loader{inv, read}
	var dirs []Source
	for _, source := range sources {
		if info, err := os.Stat(source.Path); err == nil && info.IsDir() {
			dirs = append(dirs, source)
		} else if err == nil {
			dirs = append(dirs, source.child(".."))
		}
	}
	if playbookDir.Path != "" && !slices.ContainsFunc(dirs, func(d Source) bool { return d.Path == playbookDir.Path }) {
		dirs = append(dirs, playbookDir)
	}
	for _, dir := range dirs {
		if err := l.varsDir(dir); err != nil {
			return nil, err
		}
	}
	return l.inv, nil
}

func (l loader) hostList(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			if err := l.inv.addHosts(l.inv.group("all"), name, nil, value.Pos{File: "command line"}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l loader) source(s Source, depth int) error {
	l.read.Add(s.Path)
	info, err := os.Stat(s.Path)
	if err != nil {
		return fault.At(s.Name, "cannot read the inventory: %v", textfile.Reason(err)).
			WithHint("name it with -i, or with inventory: in pinhop.yaml")
	}
	if !info.IsDir() {
		return l.file(s, info.Mode()&0o111 != 0)
	}
	names, err := l.list(s, depth)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.Contains(ignoredNames, name) && !slices.Contains(ignoredExtensions, filepath.Ext(name)) {
			if err := l.source(s.child(name), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// list returns the sorted names in a folder, without hidden files and editors' backups.
func (l loader) list(dir Source, depth int) ([]string, error) {
	if depth > maxFolderDepth {
		return nil, fault.At(dir.Name, "folders are nested more than %d deep", maxFolderDepth)
	}
	entries, err := os.ReadDir(dir.Path)
	if err != nil {
		return nil, fault.At(dir.Name, "%v", textfile.Reason(err))
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && !strings.HasSuffix(name, "~") {
			names = append(names, name)
		}
	}
	return names, nil
}

func (l loader) file(s Source, executable bool) error {
	text, err := textfile.Read(s.Path, s.Name)
	extension := filepath.Ext(s.Path)
	switch {
	case err != nil:
		return err
	case executable && strings.HasPrefix(text, "#!"):
		return needsAnsible(s.Name, "an inventory script")
	case value.IsVault(text):
		return needsAnsible(s.Name, "a vault-encrypted inventory")
	case extension == ".toml":
		return needsAnsible(s.Name, "a TOML inventory")
	}
	mustBeYAML := slices.Contains(yamlExtensions, extension) || strings.HasPrefix(text, "---")
	if mustBeYAML || extension == "" && !looksLikeINI(text) {
		document, err := value.ParseYAML(text, s.Name)
		if top, ok := document.(*value.Map); ok && err == nil {
			return l.inv.addYAML(top)
		}
		if mustBeYAML && !looksLikeINI(text) {
			if err == nil && document != nil {
				err = fault.At(value.Pos{File: s.Name, Line: 1}, "a YAML inventory must be a map of groups").
					WithHint(`start with "all:" and put "hosts:" under it`)
			}
			return err
		}
	}
	return l.inv.parseINI(text, s.Name)
}

// looksLikeINI reports whether the first line that says anything is a section, or a host with a variable.
func looksLikeINI(text string) bool {
	for line := range strings.SplitSeq(text, "\n") {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0][0] != '#' {
			return sectionLine.MatchString(strings.TrimSpace(line)) ||
				len(fields) > 1 && !strings.HasSuffix(fields[0], ":") && strings.Contains(fields[1], "=")
		}
	}
	return false
}

func needsAnsible(place any, what string) error {
	return fault.At(place, "pinhop cannot read %s by itself", what).
		WithHint("it works under `pinhop wrap`, where Ansible reads the inventory")
}
