package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/resolver"
)

func sshConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh-config",
		Short: "Print an ssh_config block under which ssh, scp and rsync get each host's own login",
		Example: `  pinhop ssh-config -i hosts > ~/.ssh/pinhop.conf
  ssh -F ~/.ssh/pinhop.conf db`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			}
			names, err := resolver.New().Names(cmd.Context(), cfg, prompt.Person{Caller: cfg.Caller}.Ask)
			if err != nil {
				return err
			}
			patterns, unfit := sshblock.Patterns(names, cfg.Domains)
			for _, name := range unfit {
				warn(fmt.Sprintf("%q is left out, since ssh_config cannot name it safely", name))
			}
			if len(patterns) == 0 {
				return fault.New("there is no host to write a block for").WithHint("name an inventory with -i, or with inventory: in pinhop.yaml")
			}
			connect, err := connectLine(cfg)
			if err != nil {
				return err
			}
			_, err = fmt.Print(sshblock.Text(patterns, connect, cfg.Caller))
			return err
		},
	}
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	return cmd
}

// connectLine returns the command that finds this same configuration from any folder and shell.
func connectLine(cfg *config.Config) ([]string, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// A link on PATH outlasts an upgrade, where the file behind it may not.
	if link, err := exec.LookPath("pinhop"); err == nil && filepath.IsAbs(link) {
		if target, err := filepath.EvalSymlinks(link); err == nil && target == program {
			program = link
		}
	}
	line := []string{program, "connect", "--pinned", "--dir", cfg.Caller.Dir, "--state-dir", cfg.Caller.StateDir()}
	if cfg.File.Path != "" {
		line = append(line, "--config", cfg.File.Path)
	}
	if cfg.Ansible.File.Path != "" {
		line = append(line, "--ansible-config", cfg.Ansible.File.Path)
	}
	if !cfg.FileNamesInventory {
		for _, f := range cfg.Inventories {
			line = append(line, "-i", cmp.Or(f.Path, f.Name))
		}
	}
	for _, id := range cfg.VaultIDs() {
		line = append(line, "--vault-id", id.Label+"@"+cmp.Or(id.File.Path, "prompt"))
	}
	return line, nil
}
