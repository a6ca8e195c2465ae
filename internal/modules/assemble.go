package modules

import (
	"crypto/md5"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

func init() {
	register(&Module{Name: "assemble", run: assemble, Spec: argspec.Spec{Options: withWriting([]argspec.Option{
		{Name: "src", Required: true}, {Name: "dest", Type: argspec.Path, Required: true},
		{Name: "delimiter"}, {Name: "regexp"}, {Name: "ignore_hidden", Type: argspec.Bool},
		{Name: "remote_src", Type: argspec.Bool, Default: true}, {Name: "decrypt", Type: argspec.Bool, Default: true},
	}...)}})
}

var (
	// plainDelimiter matches one that is ASCII, and has only the escapes of delimiterEscapes.
	plainDelimiter   = lazyregexp.New(`^(?:[\x00-\x5b\x5d-\x7f]|\\[ntr\\])*$`)
	delimiterEscapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\\`, `\`)
)

func assemble(c *Call) error {
	if !plainDelimiter().MatchString(c.Args.Text("delimiter")) {
		return declinef("a delimiter that is not ASCII, or has an unusual escape")
	}
	defer c.Run.Lock(c.Args.Text("dest"))()
	if c.Args.Flag("remote_src") {
		return c.assembleOnHost(c.Args.Text("dest"))
	}
	return c.assembleHere(c.Args.Text("dest"))
}

// joinFragments returns the assembly of those files, by their names, that the task selects.
func (c *Call) joinFragments(names []string, read func(name string) (string, error)) (*source, error) {
	pattern, err := compileOption("regexp", c.Args.Text("regexp"), 0)
	if err != nil {
		return nil, err
	}
	// Ansible ends a delimiter with a newline. On the controller it does so even if there is one.
	delimiter := delimiterEscapes.Replace(c.Args.Text("delimiter"))
	if delimiter != "" && (!strings.HasSuffix(delimiter, "\n") || !c.Args.Flag("remote_src")) {
		delimiter += "\n"
	}
	var whole strings.Builder
	between := ""
	for _, name := range slices.Sorted(slices.Values(names)) {
		if match, err := pattern.Search(name); err != nil {
			return nil, tooSlow("regexp")
		} else if match == nil || c.Args.Flag("ignore_hidden") && strings.HasPrefix(name, ".") {
			continue
		}
		text, err := read(name)
		if err != nil {
			return nil, err
		}
		whole.WriteString(between + text)
		if between = ""; !strings.HasSuffix(text, "\n") {
			between = "\n"
		}
		between += delimiter
	}
	return textSource(whole.String()), nil
}

func (c *Call) setSums(content *source) {
	c.set("checksum", content.sha1, "md5sum", fmt.Sprintf("%x", md5.Sum([]byte(content.text))))
}

func (c *Call) assembleOnHost(dest string) error {
	src, err := c.Host.Expand(c.Ctx, c.Args.Text("src"))
	if err != nil {
		return err
	}
	s := c.surveyAttributes(dest, folderOf(dest), src)
	s.sum("sha1", dest)
	s.note("closed", fmt.Sprintf("[ -r %s ] && [ -x %[1]s ] || echo yes", operand(src)))
	s.addf(`set --; for _file in %s* %[1]s.*; do [ ! -f "$_file" ] || set -- "$@" "$_file"; done; _look "$@"`, words.Join(spelling(within(src, ""))))
	s.read(fmt.Sprintf(`printf '%%s\0' "$@" ''; cat "$@" | head -c %d`, maxGathered))
	ch, err := c.plan(s)
	if err != nil {
		return err
	}
	old := ch.view.at(dest)
	switch from := ch.view.at(src).followed(); {
	case !from.exists():
		return failf("Source (%s) does not exist", src)
	case from.kind != kindFolder:
		return failf("Source (%s) is not a directory", src)
	case ch.view.notes["closed"] != "":
		return declinef("%s cannot be read", src)
	case old.leadsToFolder():
		return failf("attempted to take checksum of directory: %s", dest)
	case old.exists() && (old.sums["sha1"] == "" || old.kind == kindLink && c.setsAttributes()):
		return declinef("%s is not a regular file that can be read", dest)
	}
	content, err := ch.surveyedFragments()
	if err != nil {
		return err
	}

	if old.sums["sha1"] == content.sha1 {
		err = ch.attribute(old, c.Args.Value("mode"), nil)
	} else {
		err = ch.writeAssembly(&write{source: content, old: old, mode: c.Args.Value("mode"), invalid: rejectedText})
	}
	if err != nil {
		return err
	} else if err := ch.finish(dest); err != nil {
		return err
	}
	c.set("src", src, "dest", dest, "msg", "OK")
	c.setSums(content)
	return nil
}

// surveyedFragments joins the files whose paths, and then whose contents, a survey has read.
func (ch *change) surveyedFragments() (*source, error) {
	var files []*node
	path, rest, _ := strings.Cut(ch.view.content, "\x00")
	for ; path != ""; path, rest, _ = strings.Cut(rest, "\x00") {
		n := ch.view.nodes[path]
		if n == nil || n.followed().kind != kindRegular {
			return nil, declinef("%s has vanished", path)
		}
		files = append(files, &node{path: path, size: n.followed().size})
	}
	texts, err := splitContents(rest, files)
	if err != nil {
		return nil, err
	}
	byName := map[string]string{}
	for i, n := range files {
		byName[baseOf(n.path)] = texts[i]
	}
	return ch.joinFragments(slices.Collect(maps.Keys(byName)), func(name string) (string, error) { return byName[name], nil })
}

// writeAssembly also reports what validate has printed when that passes.
func (ch *change) writeAssembly(w *write) error {
	if !ch.Check {
		if err := ch.prepareFolder(strings.TrimRight(w.old.path, "/")); err != nil {
			return err
		}
	}
	w.valid = func(ran shell.Result) {
		printed, _, _ := strings.Cut(ran.Stdout, "\x00")
		ch.set("validation", value.MapOf("rc", int64(0), "stdout", printed, "stderr", ran.Stderr))
	}
	err := ch.write(w.old.path, w)
	if err == nil {
		ch.setBackup(w.backup)
	}
	return err
}

// assembleHere joins fragments that are on the controller, and delivers them as copy would.
func (c *Call) assembleHere(dest string) error {
	folder, err := c.Controller.Find("files", c.Args.Text("src"))
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return failf("Source (%s) is not a directory", folder)
	}
	var names []string
	size := int64(0)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil && info.Mode().IsRegular() {
			names, size = append(names, entry.Name()), size+info.Size()
		}
	}
	if size > maxGathered || c.Args.Text("mode") == "preserve" {
		return declinef("mode=preserve, or fragments larger than %d MiB together", maxGathered>>20)
	}
	content, err := c.joinFragments(names, func(name string) (string, error) {
		fragment, err := c.localSource(filepath.Join(folder, name))
		if err != nil {
			return "", err
		}
		data, err := fragment.all()
		return string(data), err
	})
	if err != nil {
		return err
	}
	return c.deliverAssembly(content, folder, dest)
}

func (c *Call) deliverAssembly(content *source, folder, dest string) error {
	s := c.surveyAttributes(dest, folderOf(dest))
	if s.sum("sha1", dest); c.Diff {
		s.read(fmt.Sprintf("[ ! -f %s ] || head -c %d %[1]s", operand(dest), c.maxDiff()+1))
	}
	ch, err := c.plan(s)
	if err != nil {
		return err
	}
	old, o := ch.view.at(dest), &original{source: content, mode: c.Args.Value("mode")}
	if old.leadsToFolder() || strings.HasSuffix(dest, "/") {
		return declinef("dest is a folder")
	}
	w, err := ch.deliver(o, old, nil)
	if err == nil && w != nil {
		err = ch.writeTo(dest, w)
	} else if err == nil {
		err = ch.finish(dest)
	}
	if err != nil {
		return err
	}
	c.set("src", folder, "dest", dest)
	if c.setSums(content); c.Diff {
		diff, err := c.contentDiff(o, old, ch.view.content)
		c.set("diff", diff)
		return err
	}
	return nil
}
