package main

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/sshinstall"
	"github.com/pinhop/pinhop/resolver"
)

func sshConfigCommand() *cobra.Command {
	var install, uninstall, all bool
	cmd := &cobra.Command{
		Use:   "ssh-config",
		Short: "Print an ssh_config block under which ssh, scp and rsync get each host's own login",
		Example: `  pinhop ssh-config -i hosts --install
  ssh db
  pinhop ssh-config --uninstall

  pinhop ssh-config -i hosts > pinhop.conf
  ssh -F pinhop.conf db`,
		Args: func(cmd *cobra.Command, args []string) error {
			if all && !uninstall {
				return fault.New("--all goes with --uninstall")
			}
			return takes(0, 0)(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if all {
				return sshFolder().Uninstall(nil)
			}
			cfg, err := configOf(cmd)
			if err != nil {
				return err
			} else if uninstall {
				return sshFolder().Uninstall(cfg)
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
			} else if install {
				return sshFolder().Install(cfg, patterns, connect)
			}
			_, err = fmt.Print(sshblock.Text(patterns, connect, cfg.Caller))
			return err
		},
	}
	addInventoryFlag(cmd)
	addVaultFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&install, "install", false, "keep the block in ~/.ssh/pinhop.d, and have ~/.ssh/config include it")
	flags.BoolVar(&uninstall, "uninstall", false, "remove this project's block, and with the last one the Include line")
	flags.BoolVar(&all, "all", false, "with --uninstall, remove the blocks of all projects")
	cmd.MarkFlagsMutuallyExclusive("install", "uninstall")
	cmd.MarkFlagsMutuallyExclusive("all", "inventory")
	return cmd
}

func sshFolder() sshinstall.Folder {
	path := config.Caller{Env: os.Environ()}.ExpandHome("~/.ssh")
	if me, err := user.Current(); err == nil && filepath.Join(me.HomeDir, ".ssh") != filepath.Clean(path) {
		warn(fmt.Sprintf("$HOME is not your account's home, %s, so ssh reads %s/config only with -F", me.HomeDir, path))
	}
	return sshinstall.Folder{Path: path, Tell: func(news string) { fmt.Println(news) }, Warn: warn}
}

// connectLine returns the command that finds this same configuration from any folder and shell.
func connectLine(cfg *config.Config) ([]string, error) {
	program, err := lastingProgram()
	if err != nil {
		return nil, err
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
