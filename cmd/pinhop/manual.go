package main

import (
	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/manpage"
	"github.com/pinhop/pinhop/internal/version"
)

// manualCommand is for scripts/release.
func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "manual FOLDER DATE",
		Short:   "Write a man page for each command",
		Example: "  pinhop manual man1 2031-05-17",
		Hidden:  true, Args: takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return manpage.Write(args[0], cmd.Root(), "pinhop "+version.Own().Version, args[1])
		},
	}
}
