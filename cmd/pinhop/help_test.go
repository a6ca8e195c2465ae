package main

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/words"
)

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

// parse returns the command that some arguments would run.
func parse(args []string) (*cobra.Command, error) {
	root := rootCommand()
	for _, cmd := range everyCommand(root) {
		cmd.RunE = func(*cobra.Command, []string) error { return nil }
	}
	root.SetArgs(args)
	root.SetOut(io.Discard)
	return root.ExecuteC()
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	call := regexp.MustCompile(`(?:^|[\s('])pinhop ((?:'[^'\n]*'|[^|<>)'#\n])*)`)
	for _, cmd := range everyCommand(rootCommand()) {
		own := false
		for _, match := range call.FindAllStringSubmatch(cmd.Example, -1) {
			args, err := words.Split(match[1])
			testbed.Must(t, err)
			ran, err := parse(args)
			if err != nil {
				t.Errorf("%s has the example `pinhop %s`: %v", cmd.CommandPath(), match[1], err)
			}
			own = own || strings.HasPrefix(ran.CommandPath()+" ", cmd.CommandPath()+" ")
		}
		if !own {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
	}
}
