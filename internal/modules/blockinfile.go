package modules

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

func init() {
	register(&Module{Name: "blockinfile", Async: true, run: blockinfile, Spec: argspec.Spec{
		Options: withWriting([]argspec.Option{
			{Name: "path", Aliases: []string{"dest", "destfile", "name"}, Type: argspec.Path, Required: true},
			{Name: "state", Default: "present", Choices: []any{"absent", "present"}},
			{Name: "block", Aliases: []string{"content"}, Default: ""},
			{Name: "marker", Default: "# {mark} ANSIBLE MANAGED BLOCK"}, {Name: "marker_begin", Default: "BEGIN"}, {Name: "marker_end", Default: "END"},
			{Name: "insertafter"}, {Name: "insertbefore"}, {Name: "encoding", Default: "utf-8"},
			{Name: "create", Type: argspec.Bool}, {Name: "append_newline", Type: argspec.Bool}, {Name: "prepend_newline", Type: argspec.Bool},
		}...),
		Exclusive: [][]string{{"insertbefore", "insertafter"}},
	}})
}

var (
	// lineWithEnd matches a line that ends in any of the three ways, or not at all.
	lineWithEnd = lazyregexp.New(`[^\r\n]*(?:\r\n?|\n)|[^\r\n]+`)
	// multilineFlag matches a pattern that is to be sought in the whole file.
	multilineFlag = lazyregexp.New(`^(?:\(\?[aisux]+\))*\(\?[aisux]*m[aimsux]*\)`)
)

func blockinfile(c *Call) error {
	path, present := c.Args.Text("path"), c.Args.Text("state") == "present"
	if strings.Contains(c.Args.Text("marker_begin")+c.Args.Text("marker_end"), `\`) {
		return declinef("a backslash in marker_begin or marker_end")
	}
	defer c.Run.Lock(path)()
	e, err := c.openText(c.Args.Flag("create"))
	if err != nil {
		return err
	} else if !e.old.exists() && !present {
		c.set("msg", "File "+path+" not present")
		return nil
	}
	if e.after, err = c.placeBlock(e.before, present); err != nil {
		return err
	}
	switch {
	case !e.old.exists():
		e.message = "File created"
	case e.after == e.before:
	case present && c.Args.Text("block") != "":
		e.message = "Block inserted"
	default:
		e.message = "Block removed"
	}
	if err := e.save(); err != nil {
		return err
	}
	c.set("diff", e.diffs())
	c.setBackup(e.backup)
	return nil
}

// placeBlock returns text with the task's block in it, or without.
func (c *Call) placeBlock(text string, present bool) (string, error) {
	marker := func(option string) string {
		return strings.ReplaceAll(c.Args.Text("marker"), "{mark}", c.Args.Text(option)) + "\n"
	}
	lines, begin, end := lineWithEnd().FindAllString(text, -1), marker("marker_begin"), marker("marker_end")
	first, last := -1, -1
	for i, line := range lines {
		if line == begin {
			first = i
		}
		if line == end {
			last = i
		}
	}
	at, err := c.blockPlace(text, lines)
	if err != nil {
		return "", err
	} else if first >= 0 && last >= 0 {
		at = min(first, last)
		lines = slices.Delete(lines, at, max(first, last)+1)
	}

	head, tail := lines[:at], lines[at:]
	if at > 0 && !strings.HasSuffix(head[at-1], "\n") {
		head[at-1] += "\n"
	}
	block := ""
	if present && c.Args.Text("block") != "" {
		block = begin + strings.TrimSuffix(c.Args.Text("block"), "\n") + "\n" + end
	}
	if present && c.Args.Flag("prepend_newline") && at > 0 && head[at-1] != "\n" {
		block = "\n" + block
	}
	if present && c.Args.Flag("append_newline") && len(tail) > 0 && tail[0] != "\n" {
		block += "\n"
	}
	return strings.Join(head, "") + block + strings.Join(tail, ""), nil
}

// blockPlace returns the index of the line before which a new block goes.
func (c *Call) blockPlace(text string, lines []string) (int, error) {
	option, offset := "insertafter", 1
	if c.Args.Has("insertbefore") {
		option, offset = "insertbefore", 0
	}
	anchor := c.Args.Text(option)
	if !c.Args.Has(option) || option == "insertafter" && anchor == "EOF" {
		return len(lines), nil
	} else if option == "insertbefore" && anchor == "BOF" {
		return 0, nil
	}
	pattern, err := compileOption(option, anchor, 0)
	if err != nil {
		return 0, err
	}
	if multilineFlag().MatchString(anchor) { // then it is the first match that counts
		match, err := pattern.Search(text)
		if err != nil {
			return 0, tooSlow(option)
		} else if match == nil {
			return len(lines), nil
		}
		edge, end := match.Span(0)
		if offset == 1 {
			edge = end
		}
		return min(strings.Count(text[:edge], "\n")+offset, len(lines)), nil
	}
	for i, line := range slices.Backward(lines) {
		if match, err := pattern.Search(line); err != nil {
			return 0, tooSlow(option)
		} else if match != nil {
			return i + offset, nil
		}
	}
	return len(lines), nil
}
