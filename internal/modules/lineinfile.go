package modules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/pyregex"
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

// lineEditor changes lines, which keep their ends.
type lineEditor struct {
	args  argspec.Values
	lines []string
	// message says what was changed, if anything was.
	message string
	removed int
	err     error
}

// search returns the match of an option's pattern in a line, or nil.
func (e *lineEditor) search(option, line string) *pyregex.Match {
	if e.err != nil {
		return nil
	}
	pattern, err := pyregex.Compile(e.args.Text(option), 0)
	if err != nil {
		e.err = failf("%s is not a valid regular expression: %v", option, err)
		return nil
	}
	match, err := pattern.Search(line)
	if err != nil {
		e.err = failf("%s took more than %v on one line", option, pyregex.Patience)
	}
	return match
}

// selects reports whether regexp or search_string picks a line.
func (e *lineEditor) selects(line string) bool {
	if e.args.Has("regexp") {
		return e.search("regexp", line) != nil
	}
	return e.args.Has("search_string") && strings.Contains(line, e.args.Text("search_string"))
}

func (e *lineEditor) isLine(line string) bool {
	return strings.TrimSuffix(line, "\n") == e.args.Text("line")
}

// find returns the index of the last line that passes a test, or with firstmatch of the first, or else -1.
func (e *lineEditor) find(test func(line string) bool) int {
	if e.args.Flag("firstmatch") {
		return slices.IndexFunc(e.lines, test)
	}
	for i, line := range slices.Backward(e.lines) {
		if test(line) {
			return i
		}
	}
	return -1
}

func (e *lineEditor) remove() {
	test, count := e.selects, len(e.lines)
	if !e.args.Has("regexp") && !e.args.Has("search_string") {
		test = e.isLine
	}
	e.lines = slices.DeleteFunc(e.lines, test)
	if e.removed = count - len(e.lines); e.removed > 0 {
		e.message = fmt.Sprintf("%d line(s) removed", e.removed)
	}
}

func (e *lineEditor) ensure() {
	line := e.args.Text("line")
	if i := e.find(e.selects); i >= 0 {
		if e.args.Flag("backrefs") {
			if match := e.search("regexp", e.lines[i]); match != nil {
				line, e.err = match.Expand(line)
			}
		}
		e.replace(i, line)
		return
	}

	// As in Ansible, with firstmatch the line is not looked for beyond its place.
	place, anchored := e.place()
	searched := e.lines
	if anchored && e.args.Flag("firstmatch") {
		searched = e.lines[:min(place+1, len(e.lines))]
	}
	for i, candidate := range slices.Backward(searched) {
		if e.isLine(candidate) {
			e.replace(i, line)
			return
		}
	}
	if e.args.Flag("backrefs") {
		return
	}
	if place > 0 && !strings.HasSuffix(e.lines[place-1], "\n") {
		e.lines[place-1] += "\n"
	}
	e.lines, e.message = slices.Insert(e.lines, place, line+"\n"), "line added"
}

// place returns the index for a new line, and whether a pattern decided it.
func (e *lineEditor) place() (index int, anchored bool) {
	option, offset := "insertafter", 1
	if e.args.Has("insertbefore") {
		option, offset = "insertbefore", 0
	}
	switch pattern := e.args.Text(option); {
	case pattern == "BOF":
		return 0, false
	case !e.args.Has(option) || pattern == "EOF" && option == "insertafter":
	default:
		if i := e.find(func(line string) bool { return e.search(option, line) != nil }); i >= 0 {
			return i + offset, true
		}
	}
	return len(e.lines), false
}

func (e *lineEditor) replace(i int, line string) {
	if line = strings.TrimSuffix(line, "\n") + "\n"; line != e.lines[i] {
		e.lines[i], e.message = line, "line replaced"
	}
}
