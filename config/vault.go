package config

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// VaultID says where one vault password comes from.
type VaultID struct {
	Label string
	File  File // a file that holds it, or a program that prints it; zero if it is to be asked for
}

// VaultIDs returns the caller's sources of vault passwords and Ansible's, in the order in which they are tried.
func (c *Config) VaultIDs() []VaultID {
	var ids []VaultID
	add := func(written string, inFile bool) {
		id := VaultID{Label: "default"}
		if label, source, found := strings.Cut(written, "@"); found {
			id.Label, written = label, source
		}
		switch written = c.Ansible.expand(strings.TrimSpace(written)); {
		case written == "":
			return
		case written == "prompt" || written == "prompt_ask_vault_pass":
		case inFile:
			id.File = c.named(written, c.Ansible.File)
		default:
			id.File = c.given(written)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}

	for _, written := range c.Caller.VaultIDs {
		add(written, false)
	}
	list, inFile, _ := c.Ansible.lookup(spelling{env: "ANSIBLE_VAULT_IDENTITY_LIST", keys: "defaults.vault_identity_list"})
	for written := range strings.SplitSeq(list.Value, ",") {
		add(strings.TrimSpace(written), inFile)
	}
	file, inFile, _ := c.Ansible.lookup(spelling{env: "ANSIBLE_VAULT_PASSWORD_FILE", keys: "defaults.vault_password_file"})
	add("default@"+file.Value, inFile)
	ask, _ := c.Ansible.Lookup("ANSIBLE_ASK_VAULT_PASS", "defaults.ask_vault_pass")
	if on, _ := value.Bool(ask.Value); on {
		add("prompt", false)
	}
	return ids
}
