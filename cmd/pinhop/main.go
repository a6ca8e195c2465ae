// Command pinhop sends each SSH connection to the host that it names. Its files take flags in and
// put text out, one for each command; the work is done elsewhere.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/version"
	"github.com/pinhop/pinhop/internal/wrap"
)

// exitError ends the program with a status of its own. Its error may be nil.
type exitError struct {
	error
	status int
}

const (
	statusFailed      = 1
	statusUsage       = 2
	statusHostFailed  = 2 // this and the next two are ansible-playbook's
	statusUnreachable = 4
	statusInterrupted = 99
	statusSSH         = 255 // what ssh exits with when it fails itself
)

const statuses = `Exit status:
  0    Success
  1    An error; or a finding of check, or a difference under diff --exit-code
  2    The command line is wrong; or, in play and run, a host failed
  4    In play and run, a host was unreachable; in play, a playbook is wrong
  99   play or run was interrupted
  wrap exits as its command does, or with 126 or 127 if that cannot be run.`

func main() {
	var err error
	switch ctx := context.Background(); filepath.Base(os.Args[0]) {
	case wrap.Rsh:
		err = rsh(ctx, os.Args[1:])
	case wrap.NoSSH:
		err = noSSH()
	default:
		err = execute(ctx)
	}
	if err == nil {
		return
	}
	exit := exitError{err, statusFailed}
	if errors.As(err, &exit); exit.error != nil {
		fmt.Fprintln(os.Stderr, "pinhop:", exit.error)
	}
	os.Exit(exit.status)
}

func execute(ctx context.Context) error {
	root, began := rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups() // which cobra would leave until after this
		began = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		return exitError{fmt.Errorf("%w\nhint: see `%s --help`", err, cmd.CommandPath()), statusUsage}
	}
	return err
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pinhop",
		Short: "Send each SSH connection to the host that it names",
		Long:  "Send each SSH connection to the host that it names.\n\n" + statuses,
		Example: `  pinhop demo
  pinhop play -i hosts site.yml
  pinhop wrap -- ansible-playbook -i hosts site.yml
  pinhop run -i hosts web -- uptime
  pinhop explain -i hosts db`,
		SilenceErrors: true, SilenceUsage: true,
		Version: version.Own().String(),
	}
	root.SetVersionTemplate("{{.Version}}")
	root.Flags().Bool("version", false, "print the version")
	root.PersistentFlags().String("config", "", "use `FILE` in place of pinhop.yaml")
	root.AddCommand(playCommand(), checkCommand(), wrapCommand(), connectCommand(), sshConfigCommand(), explainCommand(), inventoryCommand(), hostsCommand(),
		statusCommand(), logCommand(), forgetCommand(), stopCommand(), daemonCommand(), demoCommand(), askCommand())
	root.AddCommand(runCommand(), versionCommand(), manualCommand())
	addHelp(root)
	addCompletion(root)
	return root
}

// addHelp makes cobra's command refuse what it has no help for.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Use, help.Short, help.Long, help.Example = "help [COMMAND]", "Show a command's flags and examples", "", "  pinhop help run"
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
}

// takes checks a command's number of arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fault.New("usage: pinhop %s", cmd.Use)
		}
		return nil
	}
}
