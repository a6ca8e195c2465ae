package main

import (
	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/explain"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/resolver"
)

func explainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "explain NAME",
		Short:   "Show a name's route and where each part came from, without connecting",
		Example: "  pinhop explain -i hosts db\n  pinhop explain --json 10.0.0.8",
		Args:    takes(1, 1), ValidArgsFunction: first(hostNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			route, err := resolver.New().Resolve(cmd.Context(), cfg, resolver.Request{Name: args[0], Ask: prompt.Person{Caller: cfg.Caller}.Ask})
			if err != nil {
				return err
			}
			return report(explain.Of(args[0], route), asJSON)
		},
	}
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
