package main

import (
	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/listing"
)

func diffCommand() *cobra.Command {
	var asJSON, exitCode bool
	cmd := &cobra.Command{
		Use:     "diff A B",
		Short:   "Show how each host's groups and variables differ between two inventories",
		Example: "  pinhop inventory diff staging production",
		Args:    takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			caller, err := callerOf(cmd)
			reader, views := inventory.NewReader(), [2]*inventory.View{}
			for i := 0; i < len(views) && err == nil; i++ {
				var cfg *config.Config
				caller.Inventories = args[i : i+1]
				if cfg, err = config.Load(caller); err == nil {
					views[i], err = openInventory(cmd, reader, cfg, inventory.Options{NoLookups: true})
				}
			}
			if err != nil {
				return err
			}
			defer warnAbout(views[1])
			defer warnAbout(views[0])
			diff, err := listing.Compare(views[0], views[1])
			if err != nil {
				return err
			}
			diff.A, diff.B = args[0], args[1]
			if err := report(diff, asJSON); err != nil || diff.Empty() || !exitCode {
				return err
			}
			return exitError{status: statusFailed}
		},
	}
	addVaultFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 1 if they differ")
	return cmd
}
