package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/check"
)

func checkCommand() *cobra.Command {
	var o check.Options
	var graph, strict bool
	cmd := &cobra.Command{
		Use:   "check [PLAYBOOK...]",
		Short: "Show where a run's work would go, and what is wrong, without running it",
		Long: `Show where a run's work would go, and what is wrong, without running it.
It takes play's flags, changes nothing on any host, and exits with 1 if it finds an error.`,
		Example: "  pinhop check -i hosts site.yml\n  pinhop check -i hosts --graph\n  pinhop check -i hosts --connect --limit web",
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			takeRunFlags(cmd, args, &o.Options)
			ctx, stop := untilEnded(cmd.Context())
			defer stop()
			o.Progress = showLogins
			found := check.Run(ctx, cfg, o)
			if o.JSON {
				err = printJSON(os.Stdout, found)
			} else {
				err = found.Print(os.Stdout, check.Style{Graph: graph, InFull: o.Verbosity > 0})
			}
			if err == nil && (found.Errors > 0 || strict && found.Warnings > 0) {
				return exitError{nil, statusFailed}
			}
			return err
		},
	}
	addRunFlags(cmd, &o.Options)
	flags := cmd.Flags()
	flags.Lookup("verbose").Usage = "list every host, in place of its group"
	flags.BoolVar(&o.Connect, "connect", false, "also log in to every host, and hold the rules that need that")
	flags.BoolVar(&graph, "graph", false, "draw the routes as a tree")
	flags.BoolVar(&strict, "strict", false, "exit with 1 for a warning too")
	flags.BoolVar(&o.JSON, "json", false, "print one JSON object")
	cmd.MarkFlagsMutuallyExclusive("graph", "json")
	return cmd
}

// showLogins keeps one line up to date on a terminal, and elsewhere prints one for each tenth.
func showLogins(done, all int) {
	switch live := isScreen(os.Stderr); {
	case live && done == all:
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	case live:
		fmt.Fprintf(os.Stderr, "\rpinhop: tried %d of %d logins", done, all)
	case done == all || all >= 20 && done%(all/10) == 0:
		fmt.Fprintf(os.Stderr, "pinhop: tried %d of %d logins\n", done, all)
	}
}
