package modules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/pyregex"
)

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
