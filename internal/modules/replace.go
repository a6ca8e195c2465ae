package modules

import (
	"fmt"

	"github.com/dlclark/regexp2"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "replace", Async: true, run: replaceModule, Spec: argspec.Spec{Options: withWriting([]argspec.Option{
		{Name: "path", Aliases: []string{"dest", "destfile", "name"}, Type: argspec.Path, Required: true},
		{Name: "regexp", Required: true}, {Name: "replace", Default: ""},
		{Name: "after"}, {Name: "before"}, {Name: "encoding", Default: "utf-8"},
	}...)}})
}

func replaceModule(c *Call) error {
	path := c.Args.Text("path")
	defer c.Run.Lock(path)()
	e, err := c.openText(false)
	if err != nil {
		return err
	}
	e.before = universalNewlines.Replace(e.before)

	start, end := 0, len(e.before)
	if bounds := c.sectionPattern(); bounds != "" {
		pattern, err := compileOption("before or after", bounds, regexp2.Singleline)
		if err != nil {
			return err
		}
		match, err := pattern.Search(e.before)
		if err != nil {
			return tooSlow("before or after")
		} else if match == nil {
			c.set("rc", int64(0), "msg", "Pattern for before/after params did not match the given file: "+bounds)
			return nil
		}
		start, end = match.Span(pattern.Names["subsection"])
	}
	pattern, err := compileOption("regexp", c.Args.Text("regexp"), regexp2.Multiline)
	if err != nil {
		return err
	}
	section, count, err := pattern.Replace(e.before[start:end], c.Args.Text("replace"))
	if err != nil {
		return declinef("regexp and replace: %v", err)
	}
	if e.after = e.before[:start] + section + e.before[end:]; e.after != e.before {
		e.message = fmt.Sprintf("%d replacements made", count)
	}
	if err := e.save(); err != nil {
		return err
	}
	if c.set("rc", int64(0)); c.Diff && e.message != "" {
		c.set("diff", value.MapOf("before_header", path, "before", e.before, "after_header", path, "after", e.after))
	}
	c.setBackup(e.backup)
	return nil
}

// sectionPattern returns the pattern for the part of the file that may be changed, or nothing if that is all of it.
func (c *Call) sectionPattern() string {
	switch after, before := c.Args.Text("after"), c.Args.Text("before"); {
	case after != "" && before != "":
		return after + "(?P<subsection>.*?)" + before
	case after != "" || before != "":
		return after + "(?P<subsection>.*)" + before
	}
	return ""
}
