package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

const maxFolderDepth = 32

func child(folder config.File, name string) config.File {
	return config.File{Path: filepath.Join(folder.Path, name), Name: filepath.Join(folder.Name, name), Trusted: folder.Trusted}
}

// loader reads sources into inv. Its View has no Inventory yet.
type loader struct {
	*View
	inv  *Inventory
	read *stamp.Set
	done []config.File // the files and lists that were read
	lost bool          // in links that lead in a circle, where every turn may fork
}

func (l *loader) load() error {
	for _, source := range l.cfg.Inventories {
		l.source(source, 0)
	}
	if len(l.inv.Doubts) > 0 && len(l.done) == 0 && !l.options.Passive {
		return l.inv.Doubts[0]
	}
	return l.inv.settle()
}

// varies says that the result depends on the request, or on more than files.
func (l *loader) varies() {
	if !l.options.Passive {
		l.read.Volatile()
	}
}

func (l *loader) source(s config.File, depth int) {
	var err error
	if l.inv.source = s.Path; s.Path == "" {
		err = l.hostList(s)
	} else {
		l.read.Add(s.Path)
		if info, statErr := os.Stat(s.Path); statErr != nil {
			err = fault.At(s.Name, "cannot read the inventory: %v", textfile.Reason(statErr)).
				WithHint("name it with -i, or with inventory: in pinhop.yaml")
		} else if info.IsDir() {
			l.folder(s, depth)
			return
		} else {
			err = l.file(s)
		}
	}
	if err != nil {
		l.inv.doubt(err)
	} else {
		l.done = append(l.done, s)
	}
}

func (l *loader) folder(s config.File, depth int) {
	names, err := list(s, depth)
	if err != nil {
		l.inv.doubt(err)
		l.lost = depth > maxFolderDepth
	}
	for _, name := range slices.DeleteFunc(names, l.inv.settings.ignores) {
		if !l.lost {
			l.source(child(s, name), depth+1)
		}
	}
}

// list returns the sorted names in a folder.
func list(folder config.File, depth int) ([]string, error) {
	if depth > maxFolderDepth {
		return nil, fault.At(folder.Name, "folders are nested more than %d deep", maxFolderDepth)
	}
	entries, err := os.ReadDir(folder.Path)
	if err != nil {
		return nil, fault.At(folder.Name, "%v", textfile.Reason(err))
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

func (l *loader) hostList(s config.File) error {
	ranges, pos := l.inv.settings.disabled("advanced_host_list", s) == nil, value.Pos{File: "command line"}
	if err := l.inv.settings.disabled("host_list", s); err != nil && !ranges {
		return err
	}
	for written := range strings.SplitSeq(s.Name, ",") {
		var err error
		if name, port := cutPort(strings.TrimSpace(written)); name != "" && ranges {
			err = l.inv.addHosts(l.inv.group("ungrouped"), strings.TrimSpace(written), nil, pos)
		} else if name != "" {
			err = l.inv.addNamed(l.inv.group("ungrouped"), []string{name}, port, nil, pos)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) file(s config.File) error {
	text, err := textfile.Read(s.Path, s.Name)
	if program.Is(s.Path) && l.inv.settings.disabled("script", s) == nil && !startsWithSection(text) {
		return l.script(s)
	}
	if err == nil && value.IsVault(text) {
		l.varies() // the next request may not have the password
		text, err = l.openFile(text, s.Name)
	}
	extension := strings.ToLower(filepath.Ext(s.Path))
	switch {
	case err != nil:
		return err
	case extension == ".toml":
		return l.plugin(s, text)
	}
	mustBeYAML := slices.Contains(l.inv.settings.yamlExtensions, extension) || strings.HasPrefix(text, "---")
	if mustBeYAML || extension == "" && !looksLikeINI(text) {
		document, err := value.ParseYAML(text, s.Name, func(note error) { l.inv.Notes = append(l.inv.Notes, note) })
		top, isMap := document.(*value.Map)
		_, isText := document.(string) // which is what a list of names is to YAML
		_, namesPlugin := top.Value("plugin").(string)
		switch {
		case namesPlugin:
			return l.plugin(s, text)
		case isMap && l.inv.settings.disabled("yaml", s) != nil:
			return l.inv.settings.disabled("yaml", s)
		case isMap:
			return l.inv.addYAML(top)
		case !mustBeYAML || looksLikeINI(text) || isText:
		case err != nil || document == nil:
			return err
		default:
			return fault.At(value.Pos{File: s.Name, Line: 1}, "a YAML inventory must be a map of groups").
				WithHint(`start with "all:" and put "hosts:" under it`)
		}
	}
	if err := l.inv.settings.disabled("ini", s); err != nil {
		return err
	}
	if err = l.inv.parseINI(text, s.Name); err != nil && strings.HasPrefix(text, "#!") {
		return fault.At(s.Name, "this looks like an inventory script, but it is not executable").WithHint("run chmod +x on it")
	}
	return err
}

// firstLine returns the first line that is not blank or a comment.
func firstLine(text string) string {
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

func startsWithSection(text string) bool { return sectionLine().MatchString(firstLine(text)) }

// looksLikeINI reports whether text starts with a section, or a host with a variable.
func looksLikeINI(text string) bool {
	fields := strings.Fields(firstLine(text))
	return startsWithSection(text) || len(fields) > 1 && !strings.HasSuffix(fields[0], ":") && strings.Contains(fields[1], "=")
}
