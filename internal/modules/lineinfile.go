package modules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
)

func init() {
	register(&Module{Name: "lineinfile", Async: true, run: lineinfile, Spec: argspec.Spec{
		Options: withWriting([]argspec.Option{
			{Name: "path", Aliases: []string{"dest", "destfile", "name"}, Type: argspec.Path, Required: true},
			{Name: "state", Default: "present", Choices: []any{"absent", "present"}},
			{Name: "line", Aliases: []string{"value"}}, {Name: "regexp", Aliases: []string{"regex"}}, {Name: "search_string"},
			{Name: "insertafter"}, {Name: "insertbefore"}, {Name: "encoding", Default: "utf-8"},
			{Name: "backrefs", Type: argspec.Bool}, {Name: "create", Type: argspec.Bool}, {Name: "firstmatch", Type: argspec.Bool},
		}...),
		Exclusive: [][]string{{"insertbefore", "insertafter"}, {"regexp", "search_string"}, {"backrefs", "search_string"}},
	}})
}

func lineinfile(c *Call) error {
	path, present := c.Args.Text("path"), c.Args.Text("state") == "present"
	if err := c.checkLineOptions(present); err != nil {
		return err
	}
	defer c.Run.Lock(path)()
	ch, err := c.planEdit(path)
	if err != nil {
		return err
	}
	old := ch.view.at(path).followed()
	switch {
	case old.kind == kindFolder:
		c.set("rc", int64(256))
		return failf("Path %s is a directory !", path)
	case old.path == "" || old.exists() && old.kind != kindRegular:
		return failf("Path %s is not a regular file", path)
	case ch.view.status != 0:
		return failf("cannot read %s: %s", path, ch.view.reason)
	case !old.exists() && !present:
		c.set("msg", "file not present")
		return nil
	case !old.exists() && !c.Args.Flag("create"):
		c.set("rc", int64(257))
		return failf("Destination %s does not exist !", path)
	}

	before, err := c.decode("encoding", ch.view.content)
	if err != nil {
		return err
	}
	before = universalNewlines.Replace(before)
	e := &lineEditor{args: c.Args, lines: slices.Collect(strings.Lines(before))}
	for _, option := range []string{"regexp", "insertafter", "insertbefore"} {
		e.search(option, "") // a wrong pattern is wrong whatever the file holds
	}
	if present {
		e.ensure()
	} else {
		e.remove()
	}
	if e.err != nil {
		return e.err
	}
	return ch.saveLines(e, old, before)
}

func (c *Call) checkLineOptions(present bool) error {
	const matchesAll = "The %s is an empty string, which will match every line in the file. " +
		"This may have unintended consequences, such as replacing the last line in the file rather than appending."
	if c.Args.Value("regexp") == "" {
		c.Run.Warn(fmt.Sprintf(matchesAll, "regular expression") + " If this is desired, use '^' to match every line in the file and avoid this warning.")
	} else if c.Args.Value("search_string") == "" {
		c.Run.Warn(fmt.Sprintf(matchesAll, "search string"))
	}
	switch {
	case present && c.Args.Flag("backrefs") && !c.Args.Has("regexp"):
		return failf("regexp is required with backrefs=true")
	case present && !c.Args.Has("line"):
		return failf("line is required with state=present")
	case !slices.ContainsFunc([]string{"line", "regexp", "search_string"}, c.Args.Has):
		return failf("one of line, search_string, or regexp is required with state=absent")
	}
	return nil
}

// saveLines writes the file if it was edited, sets its attributes, and makes the result.
func (ch *change) saveLines(e *lineEditor, old *node, before string) error {
	edit := &textEdit{change: ch, old: old, before: before, after: strings.Join(e.lines, ""), message: e.message}
	if err := edit.save(); err != nil {
		return err
	}
	ch.set("backup", edit.backup, "diff", edit.diffs())
	if ch.Args.Text("state") == "absent" {
		ch.set("found", int64(e.removed))
	}
	return nil
}
