package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pinhop/pinhop/internal/complete"
)

// addCompletion gives cobra's command our own words, and every command's flags their completions.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Short = "Print the script that completes commands, flags, hosts and groups in a shell"
	cmd.Long = cmd.Short + ".\nIt reads the inventory's files, and runs no script or plugin. In bash it needs the package bash-completion."
	cmd.Use, cmd.Args, cmd.RunE = "completion SHELL", takes(0, 0), func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	for _, shell := range cmd.Commands() {
		shell.Short = "Print the completion script for " + shell.Name()
		shell.Long = shell.Short + ".\nPut the example in the shell's start-up file."
		shell.Example = "  " + map[string]string{
			"bash": `eval "$(pinhop completion bash)"`, "zsh": `autoload -U compinit; compinit; eval "$(pinhop completion zsh)"`,
			"fish": "pinhop completion fish | source", "powershell": "pinhop completion powershell | Out-String | Invoke-Expression",
		}[shell.Name()]
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+shell.Example, "\n")
	}
	completeFlags(root)
}

// completeFlags goes by what a flag's usage calls its argument.
func completeFlags(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		completer := cobra.NoFileCompletions
		switch argument, _ := pflag.UnquoteUsage(f); {
		case argument == "PATTERN":
			completer = patterns
		case f.Name == "host":
			completer = hostNames
		case f.Name == "become-method":
			completer = cobra.FixedCompletions([]string{"sudo", "su"}, cobra.ShellCompDirectiveNoFileComp)
		case f.Name == "connection":
			completer = cobra.FixedCompletions([]string{"ssh", "local"}, cobra.ShellCompDirectiveNoFileComp)
		case strings.HasPrefix(argument, "FOLDER"):
			completer = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
		case argument == "FILE" || argument == "PATH" || strings.HasSuffix(argument, "SOURCE"):
			return
		}
		_ = cmd.RegisterFlagCompletionFunc(f.Name, completer) // one that has its own keeps it
	})
	for _, child := range cmd.Commands() {
		completeFlags(child)
	}
}

func fromInventory(find func(complete.Names, string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, word string) ([]string, cobra.ShellCompDirective) {
		caller, err := callerOf(cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return find(complete.Read(cmd.Context(), caller), word), cobra.ShellCompDirectiveNoFileComp
	}
}

var (
	hostNames  = fromInventory(complete.Names.Hosts)
	groupNames = fromInventory(complete.Names.Groups)
	patterns   = fromInventory(complete.Names.Patterns)
)

// first completes a command's first argument, and no other.
func first(completer cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completer(cmd, args, word)
	}
}
