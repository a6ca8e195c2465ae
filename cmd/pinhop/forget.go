package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/pool"
)

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NAME",
		Short: "Drop a host's pin, so that the next key it shows is taken as its own",
		Long: `Drop a host's pin, so that the next key it shows is taken as its own.
known_hosts is left alone. -i is needed only if the name is pinned in several projects.`,
		Example: "  pinhop forget db",
		Args:    takes(1, 1), ValidArgsFunction: first(hostNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			routes, err := pool.Forget(cfg, args[0])
			for _, route := range routes {
				fmt.Printf("forgot the key of %q at %s\n", args[0], route)
			}
			return err
		},
	}
	addInventoryFlag(cmd)
	return cmd
}
