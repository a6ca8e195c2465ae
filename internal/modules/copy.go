package modules

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "copy", run: copyModule, Spec: argspec.Spec{Options: withCopying(argspec.Option{Name: "content", Type: argspec.Raw})}})
}

// withCopying adds the options that copy and template share.
func withCopying(options ...argspec.Option) []argspec.Option {
	return withWriting(append(options, []argspec.Option{
		{Name: "src"}, {Name: "dest", Type: argspec.Path}, {Name: "checksum"}, {Name: "directory_mode", Type: argspec.Raw},
		{Name: "force", Type: argspec.Bool, Default: true}, {Name: "decrypt", Type: argspec.Bool, Default: true},
		{Name: "follow", Type: argspec.Bool}, {Name: "local_follow", Type: argspec.Bool}, {Name: "remote_src", Type: argspec.Bool},
	}...)...)
}

func copyModule(c *Call) error {
	src, dest := c.Args.Text("src"), c.Args.Text("dest")
	switch {
	case src == "" && !c.Args.Has("content"):
		return failf("src (or content) is required")
	case dest == "":
		return failf("dest is required")
	case src != "" && c.Args.Has("content"):
		return failf("src and content are mutually exclusive")
	case src == "":
		return c.copyContent(dest)
	case c.Args.Flag("remote_src"):
		return c.copyOnHost(src, dest)
	}
	path, err := c.findSource(src)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return c.copyTree(path, strings.HasSuffix(src, "/"), dest)
	case !info.Mode().IsRegular():
		return fault.At(path, "only files, folders and links can be copied")
	}
	content, err := c.localSource(path)
	if err != nil {
		return err
	}
	return c.copyFile(&original{source: content, path: path, name: filepath.Base(path), mode: c.modeFor(localMode(info))}, dest)
}

// original is one file that copy or template is to deliver.
type original struct {
	*source
	// path is where it came from, and name what it is called in a folder. The option content has neither.
	path, name string
	mode       any
}

func localMode(info fs.FileInfo) int64 { return int64(info.Sys().(*syscall.Stat_t).Mode) & allModes }

// modeFor returns the option mode for the copy of a file that has a mode.
func (c *Call) modeFor(own int64) any {
	if c.Args.Text("mode") == "preserve" {
		return own
	}
	return c.Args.Value("mode")
}

func (c *Call) copyContent(dest string) error {
	if strings.HasSuffix(dest, "/") {
		return failf("can not use content with a dir as dest")
	}
	text := c.Args.Text("content")
	switch content := c.Args.Value("content").(type) {
	case *value.Map, *value.List, value.Tuple:
		text = string(value.JSON{ASCII: true}.Append(nil, content))
	}
	return c.copyFile(&original{source: textSource(text), mode: c.modeFor(0o600)}, dest)
}

// surveyDest asks about a file's destination, which may turn out to be a folder that it goes into.
func (c *Call) surveyDest(dest, name string, more ...string) *survey {
	candidates := []string{dest}
	if name != "" {
		candidates = append(candidates, within(dest, name))
	}
	s := c.surveyAttributes(slices.Concat(candidates, []string{folderOf(dest)}, more)...)
	if c.Args.Flag("force") {
		s.sum("sha1", append(candidates, more...)...)
	}
	if strings.HasSuffix(dest, "/") {
		s.lookAbove(dest)
	}
	return s
}

// destOf returns what is in the place where a file of some name is to go.
func (ch *change) destOf(dest, name string) *node {
	if name != "" && (strings.HasSuffix(dest, "/") || ch.view.at(dest).leadsToFolder()) {
		return ch.view.at(within(dest, name))
	}
	return ch.view.at(dest)
}

func (c *Call) copyFile(o *original, dest string) error {
	s := c.surveyDest(dest, o.name)
	if c.Diff {
		s.read(fmt.Sprintf(`_file=%s; [ ! -d "$_file" ] || _file=%s; [ ! -f "$_file" ] || head -c %d "$_file"`,
			operand(dest), operand(within(dest, o.name)), c.maxDiff()+1))
	}
	ch, err := c.plan(s)
	if err != nil {
		return err
	}
	old := ch.destOf(dest, o.name)
	if old.exists() && !c.Args.Flag("force") && !old.leadsToFolder() {
		c.set("src", o.path, "dest", dest)
		return nil
	}
	if c.set("diff", new(value.List)); o.name == "" && old.leadsToFolder() {
		return failf("can not use content with a dir as dest")
	}
	d := newDelta("path", ch.landing(old).path)
	w, err := ch.deliver(o, old, d)
	if c.set("checksum", o.sha1); err != nil {
		return err
	} else if w == nil {
		if c.Diff {
			c.set("diff", d.diff())
		}
		c.set("path", ch.landing(old).path)
		return ch.report("dest", ch.landing(old))
	}

	if c.Diff {
		diff, err := c.contentDiff(o, old, ch.view.content)
		if c.set("diff", value.ListOf([]any{diff})); err != nil {
			return err
		}
	}
	if c.Check {
		c.Result.Delete("checksum")
		c.set("changed", true)
		return nil
	} else if err := ch.writeTo(dest, w); err != nil {
		return err
	}
	c.set("src", w.temp, "md5sum", hexSum(w.md5))
	return nil
}

// landing returns what a copy replaces: with follow, that is what a link leads to.
func (ch *change) landing(old *node) *node {
	return old.followedIf(ch.Args.Flag("follow") && old.target != nil)
}

// deliver returns the write that makes a path a copy of a file. If it is one already, it plans only attributes.
func (ch *change) deliver(o *original, old *node, d *delta) (*write, error) {
	switch old = ch.landing(old); {
	case old.leadsToFolder():
		return nil, ch.refuse(old, "Destination %s is a directory", old.path)
	case old.kind == kindRegular && old.sums["sha1"] == o.sha1:
		ch.warnOfStrangers()
		return nil, ch.attribute(old, o.mode, d)
	}
	return &write{source: o.source, old: old, mode: o.mode, invalid: func(status int, stdout, stderr string) error {
		ch.set("exit_status", int64(status), "stdout", stdout, "stderr", stderr)
		return failf("failed to validate")
	}}, nil
}

// prepareFolder makes a dest that ends in a slash. Any other must have a folder to go in.
func (ch *change) prepareFolder(dest string) error {
	switch {
	case strings.HasSuffix(dest, "/"):
		return ch.makeFolders(dest, ch.Args.Value("directory_mode"), nil)
	case ch.view.at(dest).exists() || ch.view.at(folderOf(dest)).leadsToFolder():
		return nil
	case ch.view.reason == "Permission denied":
		return failf("Destination directory %s is not accessible", folderOf(dest))
	}
	return failf("Destination directory %s does not exist", folderOf(dest))
}

// writeTo carries out and reports the write of a single file.
func (ch *change) writeTo(dest string, w *write) error {
	if err := ch.prepareFolder(dest); err != nil {
		return err
	} else if err := ch.write(w.old.path, w); err != nil {
		return err
	}
	if ch.set("dest", w.old.path); w.backup != "" {
		ch.set("backup_file", w.backup)
	}
	return ch.finish(w.old.path)
}

// contentDiff compares a file with the start of the one that it replaces.
func (c *Call) contentDiff(o *original, old *node, before string) (*value.Map, error) {
	diff, limit := new(value.Map), c.maxDiff()
	switch {
	case !old.followed().exists():
		diff.Put("before", "")
	case strings.Contains(before[:min(len(before), 8192)], "\x00"):
		diff.Put("dst_binary", int64(1))
	case int64(len(before)) > limit:
		diff.Put("dst_larger", limit)
	default:
		diff.Update(value.MapOf("before_header", old.path, "before", before))
	}
	if o.size > limit {
		diff.Put("src_larger", limit)
		return diff, nil
	}
	after, err := o.all()
	if slices.Contains(after, 0) {
		diff.Put("src_binary", int64(1))
	} else {
		diff.Update(value.MapOf("after_header", cmp.Or(o.path, old.path), "after", string(after)))
	}
	return diff, err
}

// maxDiff is the size of the largest file that a diff shows. The old file comes within a survey's answer, and
// must leave room there for the rest.
func (c *Call) maxDiff() int64 {
	room := c.Host.MaxOutput / 2
	setting, _ := c.Controller.Config.Ansible.Lookup("ANSIBLE_MAX_DIFF_SIZE", "defaults.max_diff_size")
	size, err := strconv.ParseInt(setting.Value, 10, 64)
	if err != nil {
		size = 104448
	} else if size <= 0 {
		size = room
	}
	return min(size, room)
}
