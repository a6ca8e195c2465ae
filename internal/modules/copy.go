package modules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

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
