package main

import (
	"context"
	"math"
	"os"
	"os/signal"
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

func playCommand() *cobra.Command {
	o := engine.Options{Variables: map[string]string{}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	cmd := &cobra.Command{
		Use:   "play PLAYBOOK...",
		Short: "Run playbooks without Ansible, through the daemon",
		Long: `Run playbooks without Ansible, through the daemon.
It takes ansible-playbook's flags, and gives its output and its exit status.`,
		Example: "  pinhop play -i hosts site.yml\n  pinhop play -i hosts site.yml --limit web --check --diff",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("forks") && o.Forks < 1 {
				return fault.New("--forks must be at least 1")
			}
			return takes(1, math.MaxInt)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			o.Playbooks = args
			for _, f := range variableFlags {
				o.Variables[f.variable], _ = cmd.Flags().GetString(f.name)
			}
			if become, _ := cmd.Flags().GetBool("become"); become {
				o.Variables["ansible_become"] = "true"
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), endings()...)
			defer stop()
			context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
			if status := engine.Run(ctx, cfg, o); status != 0 {
				return exitError{nil, status}
			}
			return nil
		},
	}
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	flags := cmd.Flags()
	for _, f := range variableFlags {
		flags.StringP(f.name, f.short, "", f.usage)
	}
	flags.BoolP("become", "b", false, "run tasks as another user")
	flags.StringVarP(&o.Limit, "limit", "l", "", "keep to the hosts of `PATTERN`")
	flags.StringArrayVarP(&o.ExtraVars, "extra-vars", "e", nil, "set `VARIABLES`: KEY=VALUE, YAML, JSON or @FILE (repeatable)")
	flags.StringArrayVarP(&o.Tags, "tags", "t", nil, "run only the tasks with these `TAGS`")
	flags.StringArrayVar(&o.SkipTags, "skip-tags", nil, "leave out the tasks with these `TAGS`")
	flags.StringArrayVarP(&o.ModulePath, "module-path", "M", nil, "look for modules in these `FOLDERS` first")
	flags.StringVar(&o.StartAt, "start-at-task", "", "leave out the tasks before the one of this `NAME`")
	flags.BoolVarP(&o.Check, "check", "C", false, "change nothing, and tell what would change")
	flags.BoolVarP(&o.Diff, "diff", "D", false, "show the changes to files")
	flags.BoolVar(&o.ForceHandlers, "force-handlers", false, "run handlers on hosts that have failed too")
	flags.BoolVar(&o.FlushCache, "flush-cache", false, "do not use the facts in the cache")
	flags.IntVarP(&o.Forks, "forks", "f", 0, "run a task on `N` hosts at once (default 50)")
	flags.CountVarP(&o.Verbosity, "verbose", "v", "show results; -vv where each task is written; -vvv results in full")
	flags.BoolVarP(&o.AskPassword, "ask-pass", "k", false, "ask for the SSH password")
	flags.BoolVarP(&o.AskBecomePassword, "ask-become-pass", "K", false, "ask for the become password")
	flags.StringVar(&o.PasswordFile, "connection-password-file", "", "take the SSH password from `FILE`")
	flags.StringVar(&o.BecomePasswordFile, "become-password-file", "", "take the become password from `FILE`")
	flags.BoolVar(&o.SyntaxCheck, "syntax-check", false, "only check the playbooks")
	flags.BoolVar(&o.ListHosts, "list-hosts", false, "only list each play's hosts")
	flags.BoolVar(&o.ListTasks, "list-tasks", false, "only list the tasks that would run")
	flags.BoolVar(&o.ListTags, "list-tags", false, "only list the tags")
	flags.BoolVar(&o.JSON, "json", false, "print one event on each line")
	return cmd
}

// endings returns the signals that interrupt a run. Under nohup, SIGHUP is none.
func endings() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}
