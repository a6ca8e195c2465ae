package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/version"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the commit that it was built from",
		Example: "  pinhop version\n  pinhop version --json",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if asJSON {
				return printJSON(os.Stdout, version.Own())
			}
			_, err := fmt.Print(version.Own())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
