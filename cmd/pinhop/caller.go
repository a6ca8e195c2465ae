package main

import (
	"cmp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/unwrap"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/proxy"
)

func addInventoryFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayP("inventory", "i", nil, "read hosts from `PATH`, or from a list such as a,b (repeatable)")
}

func addVaultFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArray("vault-id", nil, "open vaults with the password from `[LABEL@]SOURCE`: a file, a script, or prompt (repeatable)")
	flags.StringArray("vault-password-file", nil, "the same, from `FILE`, without a label")
	flags.BoolP("ask-vault-pass", "J", false, "ask for a vault's password")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName { // Ansible's other spellings
		others := map[string]string{
			"vault-pass-file": "vault-password-file", "ask-vault-password": "ask-vault-pass", "inventory-file": "inventory",
			"key-file": "private-key", "conn-pass-file": "connection-password-file", "become-pass-file": "become-password-file",
		}
		return pflag.NormalizedName(cmp.Or(others[name], name))
	})
}

// self returns this process as the daemon should see it.
func self() (config.Caller, error) {
	caller, err := config.Self()
	caller.Env = unwrap.Env(caller.Env)
	return caller, err
}

// callerOf is self with a command's --config, -i and vault flags, where it has them.
func callerOf(cmd *cobra.Command) (config.Caller, error) {
	caller, err := self()
	caller.ConfigFile, _ = cmd.Flags().GetString("config")
	caller.Inventories, _ = cmd.Flags().GetStringArray("inventory")
	caller.VaultIDs, _ = cmd.Flags().GetStringArray("vault-id")
	files, _ := cmd.Flags().GetStringArray("vault-password-file")
	for _, file := range files {
		caller.VaultIDs = append(caller.VaultIDs, "default@"+file)
	}
	if ask, _ := cmd.Flags().GetBool("ask-vault-pass"); ask {
		caller.VaultIDs = append(caller.VaultIDs, "prompt")
	}
	return caller, err
}

func configOf(cmd *cobra.Command) (*config.Config, error) {
	caller, err := callerOf(cmd)
	if err != nil {
		return nil, err
	}
	return config.Load(caller)
}

func newClient(caller config.Caller) *proxy.Client {
	return &proxy.Client{Caller: caller, Asker: pool.Asker{Ask: prompt.Person{Caller: caller}.Ask, Warn: warn}}
}
