// Command pinhop sends each SSH connection to the host that it names. Its files take flags in and
// put text out, one for each command; the work is done elsewhere.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/unwrap"
	"github.com/pinhop/pinhop/internal/version"
	"github.com/pinhop/pinhop/internal/wrap"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/proxy"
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

func addInventoryFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayP("inventory", "i", nil, "read hosts from `PATH`, or from a list such as a,b (repeatable)")
}

func addVaultFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArray("vault-id", nil, "open vaults with the password from `[LABEL@]SOURCE`: a file, a script, or prompt (repeatable)")
	flags.StringArray("vault-password-file", nil, "the same, from `FILE`, without a label")
	flags.BoolP("ask-vault-pass", "J", false, "ask for a vault's password")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName { // Ansible's other spellings
		others := map[string]string{
			"vault-pass-file": "vault-password-file", "ask-vault-password": "ask-vault-pass", "inventory-file": "inventory",
			"key-file": "private-key", "conn-pass-file": "connection-password-file", "become-pass-file": "become-password-file",
		}
		return pflag.NormalizedName(cmp.Or(others[name], name))
	})
}

// self returns this process as the daemon should see it.
func self() (config.Caller, error) {
	caller, err := config.Self()
	caller.Env = unwrap.Env(caller.Env)
	return caller, err
}

// callerOf is self with a command's --config, -i and vault flags, where it has them.
func callerOf(cmd *cobra.Command) (config.Caller, error) {
	caller, err := self()
	caller.ConfigFile, _ = cmd.Flags().GetString("config")
	caller.Inventories, _ = cmd.Flags().GetStringArray("inventory")
	caller.VaultIDs, _ = cmd.Flags().GetStringArray("vault-id")
	files, _ := cmd.Flags().GetStringArray("vault-password-file")
	for _, file := range files {
		caller.VaultIDs = append(caller.VaultIDs, "default@"+file)
	}
	if ask, _ := cmd.Flags().GetBool("ask-vault-pass"); ask {
		caller.VaultIDs = append(caller.VaultIDs, "prompt")
	}
	return caller, err
}

func configOf(cmd *cobra.Command) (*config.Config, error) {
	caller, err := callerOf(cmd)
	if err != nil {
		return nil, err
	}
	return config.Load(caller)
}

func newClient(caller config.Caller) *proxy.Client {
	return &proxy.Client{Caller: caller, Asker: pool.Asker{Ask: prompt.Person{Caller: caller}.Ask, Warn: warn}}
}

func warn(message string) { fmt.Fprintln(os.Stderr, "pinhop: warning:", message) }

// report prints what has a form for people and one for scripts.
func report(what interface{ Print(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return printJSON(os.Stdout, what)
	}
	return what.Print(os.Stdout)
}

func printJSON(out io.Writer, v any) error {
	encoder := json.NewEncoder(printable{out})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// printable escapes the control characters that JSON lets through. Each write must be whole characters.
type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	for rest := text; ; {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r >= 0x7f && r < 0xa0 })
		if i < 0 {
			_, err := p.Writer.Write(rest)
			return len(text), err
		}
		r, size := utf8.DecodeRune(rest[i:])
		if _, err := fmt.Fprintf(p.Writer, `%s\u%04x`, rest[:i], r); err != nil {
			return 0, err
		}
		rest = rest[i+size:]
	}
}
