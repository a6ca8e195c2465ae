package modules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// shell is command with a shell in front, so the two share this file.
func init() {
	for _, name := range []string{"command", "shell"} {
		sources := [][]string{{FreeForm, "cmd", "argv"}}
		register(&Module{Name: name, Async: true, run: func(c *Call) error { return command(c, name == "shell") }, Spec: argspec.Spec{
			Options: []argspec.Option{
				{Name: FreeForm}, {Name: "cmd"}, {Name: "argv", Type: argspec.List, Elements: argspec.Str},
				{Name: "chdir", Type: argspec.Path}, {Name: "creates", Type: argspec.Path}, {Name: "removes", Type: argspec.Path},
				{Name: "executable"}, {Name: "stdin"},
				{Name: "stdin_add_newline", Type: argspec.Bool, Default: true},
				{Name: "strip_empty_ends", Type: argspec.Bool, Default: true},
				{Name: "expand_argument_vars", Type: argspec.Bool, Default: true},
			},
			Exclusive: sources, OneOf: sources,
		}})
	}
}

func command(c *Call, useShell bool) error {
	argv, shown, err := c.commandLine(useShell)
	if err != nil {
		return err
	}
	// What it takes to make the result is kept as data, since a job's is made by a later task.
	about := value.MapOf("cmd", shown, "line", words.Join(argv...), "check", c.Check, "strip", c.Args.Flag("strip_empty_ends"),
		"creates", c.Args.Text("creates"), "removes", c.Args.Text("removes"))
	request := shell.Request{Text: preconditions(c.Args), Series: c.Series}
	if !c.Check {
		request.Text += launch(argv)
	}
	if input := c.Args.Text("stdin"); input != "" {
		if c.Args.Flag("stdin_add_newline") {
			input += "\n"
		}
		request.Input, request.Size = strings.NewReader(input), int64(len(input))
	}
	if c.Job.Limit > 0 {
		return c.Detach(request, about)
	}
	start := time.Now()
	ran, err := c.Host.Command(c.Ctx, request)
	if err != nil {
		return err
	}
	return c.commandResult(argspec.Values{Map: about}, ran, start, time.Now())
}

// commandLine returns the program to run with its arguments, and how the result shows them.
func (c *Call) commandLine(useShell bool) (argv []string, shown any, err error) {
	line, executable := c.Args.Text(FreeForm)+c.Args.Text("cmd"), c.Args.Text("executable")
	argv = c.Args.Texts("argv")
	if strings.TrimSpace(line) == "" && len(argv) == 0 {
		c.set("rc", int64(256))
		return nil, nil, failf("no command given")
	}
	if useShell {
		if shown = line; len(argv) > 0 {
			line, shown = words.Join(argv...), value.ListOf(argv)
		}
		return []string{cmp.Or(executable, c.Host.Executable), "-c", line}, shown, nil
	}

	if executable != "" {
		c.Run.Warn("the module command does not use executable; the module shell does")
	}
	if len(argv) == 0 {
		if argv, err = words.Split(line); err != nil {
			return nil, nil, failf("cannot split the command into words: %v", err)
		}
	}
	shown = value.ListOf(argv)
	for i := 0; i < len(argv) && c.Args.Flag("expand_argument_vars") && err == nil; i++ {
		argv[i], err = c.Host.Expand(c.Ctx, argv[i])
	}
	return argv, shown, err
}

func (c *Call) commandResult(about argspec.Values, ran shell.Result, start, end time.Time) error {
	said := func(word string) bool { return slices.Contains(ran.Said, word) }
	if err := c.launchFailure(ran, about.Text("line")); err != nil {
		return err
	}
	c.set("cmd", about.Value("cmd"), "stdout", "", "stderr", "", "rc", int64(0), "start", nil, "end", nil, "delta", nil, "msg", "")
	verb := "Did"
	if about.Flag("check") {
		verb = "Would"
	}
	creates, removes := about.Text("creates"), about.Text("removes")
	switch {
	case said("chdir"):
		c.set("rc", nil)
		return failf("Unable to change directory before execution.")
	case said("creates"):
		c.set("msg", verb+" not run command since '"+creates+"' exists", "stdout", "skipped, since "+creates+" exists")
	case said("removes"):
		c.set("msg", verb+" not run command since '"+removes+"' does not exist", "stdout", "skipped, since "+removes+" does not exist")
	case about.Flag("check"):
		if c.set("changed", creates+removes != "", "msg", "Command would have run if not in check mode"); creates+removes == "" {
			c.set("skipped", true)
		}
	default:
		if about.Flag("strip") {
			ran.Stdout, ran.Stderr = strings.TrimRight(ran.Stdout, "\r\n"), strings.TrimRight(ran.Stderr, "\r\n")
		}
		c.set("start", value.Str(value.LocalTime(start)), "end", value.Str(value.LocalTime(end)), "delta", value.Delta(end.Sub(start).Microseconds()).String())
		return c.exited(ran)
	}
	return nil
}
