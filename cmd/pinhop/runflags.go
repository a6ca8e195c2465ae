package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/engine"
	"github.com/pinhop/pinhop/internal/fault"
)

// variableFlags are the flags that give a default to a variable.
var variableFlags = []struct{ name, short, variable, usage string }{
	{"user", "u", "ansible_user", "log in as `USER`"},
	{"private-key", "", "ansible_private_key_file", "log in with the key in `FILE`"},
	{"connection", "c", "ansible_connection", "connect by `TYPE`: ssh or local"},
	{"timeout", "T", "ansible_timeout", "wait `SECONDS` for a connection, and for become"},
	{"ssh-common-args", "", "ansible_ssh_common_args", "take these `OPTIONS` as ssh would"},
	{"ssh-extra-args", "", "ansible_ssh_extra_args", "the same, after those `OPTIONS`"},
	{"sftp-extra-args", "", "ansible_sftp_extra_args", "accepted; files travel as commands do, so these `OPTIONS` have no effect"},
	{"scp-extra-args", "", "ansible_scp_extra_args", "the same for scp's `OPTIONS`"},
	{"become-user", "", "ansible_become_user", "with become, turn into `USER` (default root)"},
	{"become-method", "", "ansible_become_method", "become by `METHOD`: sudo or su"},
}

// addReachFlags adds those of ansible-playbook's that choose hosts and say how to reach them, less some variableFlags.
// After parsing, takeRunFlags completes o.
func addReachFlags(cmd *cobra.Command, o *engine.Options, without ...string) {
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	flags := cmd.Flags()
	for _, f := range variableFlags {
		if !slices.Contains(without, f.name) {
			flags.StringP(f.name, f.short, "", f.usage)
		}
	}
	flags.BoolP("become", "b", false, "run tasks as another user")
	flags.StringVarP(&o.Limit, "limit", "l", "", "keep to the hosts of `PATTERN`")
	flags.StringArrayVarP(&o.ExtraVars, "extra-vars", "e", nil, "set `VARIABLES`: KEY=VALUE, YAML, JSON or @FILE (repeatable)")
	flags.IntVarP(&o.Forks, "forks", "f", 0, "run a task on `N` hosts at once (default: 50 to 200, by the cores)")
	flags.BoolVarP(&o.AskPassword, "ask-pass", "k", false, "ask for the SSH password")
	flags.BoolVarP(&o.AskBecomePassword, "ask-become-pass", "K", false, "ask for the become password")
	flags.StringVar(&o.PasswordFile, "connection-password-file", "", "take the SSH password from `FILE`")
	flags.StringVar(&o.BecomePasswordFile, "become-password-file", "", "take the become password from `FILE`")
}

// addRunFlags adds all of ansible-playbook's that describe a run.
func addRunFlags(cmd *cobra.Command, o *engine.Options) {
	addReachFlags(cmd, o)
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.Tags, "tags", "t", nil, "run only the tasks with these `TAGS`")
	flags.StringArrayVar(&o.SkipTags, "skip-tags", nil, "leave out the tasks with these `TAGS`")
	flags.StringArrayVarP(&o.ModulePath, "module-path", "M", nil, "look for modules in these `FOLDERS` first")
	flags.StringVar(&o.StartAt, "start-at-task", "", "leave out the tasks before the one of this `NAME`")
	flags.BoolVarP(&o.Check, "check", "C", false, "change nothing, and tell what would change")
	flags.BoolVarP(&o.Diff, "diff", "D", false, "show the changes to files")
	flags.BoolVar(&o.ForceHandlers, "force-handlers", false, "run handlers on hosts that have failed too")
	flags.BoolVar(&o.FlushCache, "flush-cache", false, "do not use the facts in the cache")
	flags.CountVarP(&o.Verbosity, "verbose", "v", "show results; -vv where each task is written; -vvv results in full")
}

func checkForks(cmd *cobra.Command, forks int) error {
	if cmd.Flags().Changed("forks") && forks < 1 {
		return fault.New("--forks must be at least 1")
	}
	return nil
}

func takeRunFlags(cmd *cobra.Command, playbooks []string, o *engine.Options) {
	o.Playbooks, o.Variables, o.Stdin, o.Stdout, o.Stderr = playbooks, map[string]string{}, os.Stdin, os.Stdout, os.Stderr
	for _, f := range variableFlags {
		o.Variables[f.variable], _ = cmd.Flags().GetString(f.name)
	}
	if become, _ := cmd.Flags().GetBool("become"); become {
		o.Variables["ansible_become"] = "true"
	}
}

// untilEnded returns a context that Ctrl-C ends. A second one ends the program at once.
func untilEnded(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, endings()...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// endings returns the signals that interrupt a run. Under nohup, SIGHUP is none.
func endings() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}
