package main

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/engine"
)

func playCommand() *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:   "play PLAYBOOK...",
		Short: "Run playbooks without Ansible, through the daemon",
		Long: `Run playbooks without Ansible, through the daemon.
It takes ansible-playbook's flags, and gives its output and its exit status.`,
		Example: "  pinhop play -i hosts site.yml\n  pinhop play -i hosts site.yml --limit web --check --diff",
		Args: func(cmd *cobra.Command, args []string) error {
			return cmp.Or(checkForks(cmd, o.Forks), takes(1, math.MaxInt)(cmd, args))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			takeRunFlags(cmd, args, &o)
			ctx, stop := untilEnded(cmd.Context())
			defer stop()
			if status := engine.Run(ctx, cfg, o); status != 0 {
				return exitError{nil, status}
			}
			return nil
		},
	}
	addRunFlags(cmd, &o)
	flags := cmd.Flags()
	flags.BoolVar(&o.SyntaxCheck, "syntax-check", false, "only check the playbooks")
	flags.BoolVar(&o.ListHosts, "list-hosts", false, "only list each play's hosts")
	flags.BoolVar(&o.ListTasks, "list-tasks", false, "only list the tasks that would run")
	flags.BoolVar(&o.ListTags, "list-tags", false, "only list the tags")
	flags.BoolVar(&o.JSON, "json", false, "print one event on each line")
	return cmd
}
