package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/hostsfile"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/resolver"
)

type hostLine struct {
	Address string   `json:"address"`
	Names   []string `json:"names"`
	From    string   `json:"from"`
}

func hostsCommand() *cobra.Command {
	var asJSON bool
	var file string
	cmd := &cobra.Command{
		Use:     "hosts",
		Short:   "Print the inventory's names and addresses in the format of /etc/hosts",
		Example: "  pinhop hosts -i hosts\n  sudo pinhop hosts -i hosts --write /etc/hosts",
		Args:    takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			} else if len(cfg.Inventories) == 0 {
				return errNoInventory
			}
			placements, err := resolver.New().Placements(cmd.Context(), cfg, prompt.Person{Caller: cfg.Caller}.Ask)
			if err != nil {
				return err
			}
			lines, text := hostLines(placements, cfg.Domains)
			if asJSON {
				return printJSON(os.Stdout, lines)
			} else if file == "" {
				_, err = fmt.Print(text)
				return err
			}
			changed, err := hostsfile.Write(file, text)
			if err == nil {
				has := "already has"
				if changed {
					has = "now has"
				}
				fmt.Printf("%s %s %s\n", file, has, words.Count(len(lines), "line")+" of pinhop's")
			}
			return err
		},
	}
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&file, "write", "", "put the lines in a marked block of `FILE`, and leave the rest of it alone")
	cmd.MarkFlagsMutuallyExclusive("json", "write")
	return cmd
}

func hostLines(placements []resolver.Placement, domains []string) ([]hostLine, string) {
	lines := []hostLine{}
	var text strings.Builder
	for _, p := range placements {
		names, _ := sshblock.Patterns([]string{p.Name}, domains)
		if p.Problem == nil && len(names) == 0 {
			p.Problem = fault.New("a hosts file cannot name it")
		}
		if p.Problem != nil {
			warn(fmt.Sprintf("%q is left out: %s", p.Name, fault.FirstLine(p.Problem)))
			continue
		}
		for _, address := range p.Addresses {
			lines = append(lines, hostLine{address, names, p.From})
			fmt.Fprintf(&text, "%s %s\n", address, strings.Join(names, " "))
		}
	}
	return lines, text.String()
}
