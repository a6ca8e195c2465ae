package lookup

import (
	"strings"
	"unicode"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/program"
)

// lines is pipe with an item for each line.
func init() {
	plugins["pipe"] = plugin{outside: true, acts: true, run: eachTerm(func(c *call, command string) ([]any, error) {
		printed, err := c.output(command)
		return []any{strings.TrimRightFunc(printed, unicode.IsSpace)}, err
	})}
	plugins["lines"] = plugin{outside: true, acts: true, run: eachTerm(func(c *call, command string) ([]any, error) {
		printed, err := c.output(command)
		return splitLines(printed), err
	})}
}

func (c *call) output(command string) (string, error) {
	caller := c.Config.Caller
	caller.Dir = c.PlaybookDir()
	printed, err := program.Output(c.Ctx, caller, config.File{Path: "/bin/sh", Name: "the lookup " + c.name, Trusted: true}, "-c", command)
	if err != nil {
		if _, status, exited := strings.Cut(fault.FirstLine(err), "exit status "); exited {
			err = c.failedAs(err, "lookup_plugin.%s(%s) returned %s", c.name, command, status)
		}
	}
	return printed, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func splitLines(text string) (lines []any) {
	for line := range strings.Lines(lineEnds.Replace(text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}
