package modules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "find", Async: true, run: findModule, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "paths", Aliases: []string{"name", "path"}, Type: argspec.List, Elements: argspec.Str, Required: true},
		{Name: "patterns", Aliases: []string{"pattern"}, Type: argspec.List, Elements: argspec.Str},
		{Name: "excludes", Aliases: []string{"exclude"}, Type: argspec.List, Elements: argspec.Str},
		{Name: "use_regex", Type: argspec.Bool}, {Name: "hidden", Type: argspec.Bool},
		{Name: "contains"}, {Name: "read_whole_file", Type: argspec.Bool}, {Name: "encoding"},
		{Name: "file_type", Default: "file", Choices: []any{"any", "directory", "file", "link"}},
		{Name: "age"}, {Name: "age_stamp", Default: "mtime", Choices: []any{"atime", "ctime", "mtime"}}, {Name: "size"},
		{Name: "mode", Type: argspec.Raw}, {Name: "exact_mode", Type: argspec.Bool, Default: true},
		{Name: "recurse", Type: argspec.Bool}, {Name: "follow", Type: argspec.Bool},
		{Name: "depth", Type: argspec.Int}, {Name: "limit", Type: argspec.Int}, {Name: "get_checksum", Type: argspec.Bool},
		checksumAlgorithm,
	}}})
}

// finding is a file that passes all tests but that of its content. Examined counts those that were seen up to it.
type finding struct {
	*node
	examined int
}

// finder goes through what a survey has walked, in Python's order: a folder's files, its folders, and then what is in these.
type finder struct {
	*Call
	view     *view
	sieve    *sieve
	found    []finding
	examined int
}

func findModule(c *Call) error {
	f := &finder{Call: c}
	paths, limit := c.Args.Texts("paths"), c.Args.Int("limit")
	var err error
	if f.sieve, err = c.newSieve(); err != nil {
		return err
	} else if c.Args.Has("limit") && limit <= 0 {
		return failf("limit cannot be %d (use None for unlimited)", limit)
	} else if limit > 0 && len(paths) > 1 || c.Args.Int("depth") < 0 {
		return declinef("limit with several paths, or a negative depth")
	}
	for i := range paths {
		if paths[i], err = c.Host.Expand(c.Ctx, paths[i]); err != nil {
			return err
		}
	}
	if err := f.walk(paths); err != nil {
		return err
	}

	skipped, message := new(value.Map), "All paths examined"
	var warnings []string
	for _, path := range paths {
		if f.view.at(path).leadsToFolder() {
			f.visit(path, f.namesByFolder(path), "", 1)
			continue
		}
		why := fmt.Sprintf("'%s' is not a directory", path)
		skipped.Put(path, why)
		warnings = append(warnings, fmt.Sprintf("Skipped '%s' path due to this access issue: %s\n", path, why))
		message = "Not all paths examined, check warnings for details"
	}
	if f.sieve.err != nil {
		return f.sieve.err
	} else if err := f.grep(); err != nil {
		return err
	}
	if limit > 0 && len(f.found) >= limit {
		f.found, f.examined, message = f.found[:limit], f.found[limit-1].examined, "Limit of matches reached"
	}
	files, err := f.files()
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		c.Run.Warn(strings.TrimSpace(warning))
	}
	c.set("files", files, "msg", message, "matched", int64(len(f.found)), "examined", int64(f.examined), "skipped_paths", skipped)
	return nil
}

func (f *finder) walk(paths []string) (err error) {
	command := "find . -mindepth 1 -maxdepth 1"
	if f.Args.Flag("recurse") {
		if command = "find . -mindepth 1"; f.Args.Flag("follow") {
			command = "find -L . -mindepth 1"
		}
		if depth := f.Args.Int("depth"); depth > 0 { // the next level counts as examined
			command += " -maxdepth " + strconv.Itoa(depth+1)
		}
	}
	s, asked := new(survey), map[string]bool{}
	if f.Args.Has("age") {
		s.note("now", "date +%s.%N")
	}
	s.look(paths...)
	for _, path := range paths {
		if !asked[spelling(path)] {
			asked[spelling(path)] = true
			s.descend(path, command, "")
		}
	}
	if f.view, err = f.survey(s); err != nil {
		return err
	} else if len(f.view.partial) > 0 {
		return declinef("%s cannot be searched in full: %s", f.view.partial[0], f.view.reason)
	}
	f.sieve.setClock(f.view.notes["now"])
	return nil
}

// namesByFolder returns the relative paths below a root, by that of their folder with its slash.
func (f *finder) namesByFolder(root string) map[string][]string {
	names := map[string][]string{}
	for _, name := range f.view.walked[spelling(root)] {
		folder := strings.TrimSuffix(name, baseOf(name))
		names[folder] = append(names[folder], name)
	}
	return names
}

func (f *finder) visit(root string, names map[string][]string, folder string, level int) {
	f.examined += len(names[folder])
	if depth := f.Args.Int("depth"); depth > 0 && level > depth {
		return
	}
	var files, folders []*node
	for _, name := range names[folder] {
		if n := f.view.at(within(root, name)); n.leadsToFolder() {
			folders = append(folders, n)
		} else {
			files = append(files, n)
		}
	}
	for _, n := range slices.Concat(files, folders) {
		if f.sieve.passes(n) {
			f.found = append(f.found, finding{n, f.examined})
		}
	}
	for _, n := range folders {
		f.visit(root, names, folder+baseOf(n.path)+"/", level+1)
	}
}

func (f *finder) regularFiles() (files []*node, paths []string) {
	for _, found := range f.found {
		if found.kind == kindRegular {
			files, paths = append(files, found.node), append(paths, found.path)
		}
	}
	return files, paths
}

// grep drops the files that lack what the option contains asks for.
func (f *finder) grep() error {
	if !f.Args.Has("contains") || f.Args.Text("file_type") != "file" || len(f.found) == 0 {
		return nil
	}
	files, paths := f.regularFiles()
	s := new(survey)
	s.read(fmt.Sprintf("{ cat %s; } | head -c %d", strings.Join(operandLists(paths), "; cat "), maxGathered))
	v, err := f.survey(s)
	if err != nil {
		return err
	}
	texts, err := splitContents(v.content, files)
	if err != nil {
		return err
	}
	var kept []finding
	for i, text := range texts {
		if f.Args.Has("encoding") {
			text, err = f.decode("encoding", text)
		}
		if err != nil || !utf8.ValidString(text) {
			return declinef("%s cannot be read as text", paths[i])
		} else if f.sieve.contains(universalNewlines.Replace(text)) {
			kept = append(kept, f.found[i])
		}
	}
	f.found = kept
	return f.sieve.err
}

// files describes what was found.
func (f *finder) files() (*value.List, error) {
	algorithm, sums := f.Args.Text("checksum_algorithm"), new(view)
	if _, paths := f.regularFiles(); f.Args.Flag("get_checksum") && paths != nil {
		s := new(survey)
		s.addf("command -v %ssum >/dev/null || exit", algorithm)
		s.sum(algorithm, paths...)
		var err error
		if sums, err = f.survey(s); err != nil {
			return nil, err
		}
	}
	files := new(value.List)
	for _, n := range f.found {
		about := statFields(n.path, n.node)
		for _, key := range []string{"exists", "blocks", "block_size", "device_type", "lnk_source", "lnk_target"} {
			about.Delete(key)
		}
		if about.Update(value.MapOf("pw_name", n.owner, "gr_name", n.group)); f.Args.Flag("get_checksum") && n.kind == kindRegular {
			sum := sums.at(n.path).sums[algorithm]
			if about.Put("checksum", sum); sum == "" {
				return nil, declinef("cannot take the %s of %s", algorithm, n.path)
			}
		}
		files.Items = append(files.Items, about)
	}
	return files, nil
}
