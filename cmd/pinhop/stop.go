package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/words"
)

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "End the daemon, cutting its connections and sessions",
		Example: "  pinhop stop",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			caller, err := self()
			if err != nil {
				return err
			}
			stopped, err := newClient(caller).Stop(cmd.Context())
			if len(stopped) == 0 && err == nil {
				fmt.Println("no daemon is running")
			}
			for _, daemon := range stopped {
				fmt.Printf("stopped daemon %d, which had %s\n", daemon.PID, words.Count(len(daemon.Connections), "connection"))
			}
			return err
		},
	}
}
