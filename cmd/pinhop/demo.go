package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/demo"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Play a rolling update on throwaway hosts, and show where its work landed",
		Long: `Play a rolling update on throwaway hosts, and show where its work landed.
It needs neither ssh nor Ansible, listens on loopback only, and touches none of your files.`,
		Example: "  pinhop demo",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
			defer stop()
			return demo.Run(ctx, os.Stdout)
		},
	}
}
