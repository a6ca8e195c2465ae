package modules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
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
	s := c.surveyAttributes(path)
	s.read(fmt.Sprintf("[ ! -f %s ] || cat %[1]s", operand(path)))
	ch, err := c.plan(s)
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
	before = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(before)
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
	path, after, d := ch.Args.Text("path"), strings.Join(e.lines, ""), newDelta()
	w := &write{old: old, mode: ch.Args.Value("mode"), delta: d, invalid: func(status int, _, stderr string) error {
		return failf("failed to validate: rc:%d error:%s", status, stderr)
	}}
	encoded, err := ch.encode("encoding", after)
	switch {
	case err != nil:
	case e.message != "" && !ch.Check:
		if w.source = textSource(encoded); !old.exists() {
			ch.step("Error creating "+folderOf(old.path), fmt.Sprintf("[ -d %s ] || mkdir -p %[1]s", operand(folderOf(old.path))))
		}
		err = ch.write(old.path, w)
	case old.exists():
		if err = ch.attribute(old, w.mode, d); err == nil {
			err = ch.commit()
		}
	}
	if err != nil {
		return err
	}

	message, changed := e.message, e.message != "" || ch.any
	attributes := value.MapOf("before_header", path+" (file attributes)", "after_header", path+" (file attributes)")
	if d.after.Len() > 0 {
		attributes.Update(d.diff())
		message = strings.TrimPrefix(message+" and ownership, perms or SE linux context changed", " and ")
	}
	if !ch.Diff {
		before, after = "", ""
	}
	content := value.MapOf("before", before, "after", after, "before_header", path+" (content)", "after_header", path+" (content)")
	if ch.set("changed", changed, "msg", message, "backup", w.backup, "diff", value.ListOf([]any{content, attributes})); ch.Check && !old.exists() {
		ch.set("diff", content)
	}
	if ch.Args.Text("state") == "absent" {
		ch.set("found", int64(e.removed))
	}
	return nil
}
