package vault

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Memory keeps, from one request to the next, the passwords that a person typed or a script printed
// and that opened a vault. The zero value is empty, and it is safe for concurrent use.
type Memory struct {
	mu        sync.Mutex // held while a password is fetched, so that it is asked for once
	passwords map[string]remembered
}

type remembered struct {
	password string
	since    time.Time
}

// A Keyring opens vaults for one request. It fetches a password only when a vault needs it.
type Keyring struct {
	Config *config.Config
	Memory *Memory
	// Ask puts a question to the person behind the request. It may be nil.
	Ask func(ctx context.Context, question string, secret bool) (string, error)

	fetched map[config.VaultID]fetched
}

type fetched struct {
	password string
	err      error
}

// Open returns the text in a vault. Its errors are *fault.Error, without a place.
func (k *Keyring) Open(ctx context.Context, text string) (string, error) {
	s, err := parse(text)
	if err != nil {
		return "", fault.New("%v", err)
	}
	// The password with the vault's label comes first, and under vault_id_match it is the only one.
	all := k.Config.VaultIDs()
	matches := func(id config.VaultID) bool { return id.Label == s.label || s.label == "" && id.Label == "default" }
	ids := slices.DeleteFunc(slices.Clone(all), func(id config.VaultID) bool { return !matches(id) })
	setting, _ := k.Config.Ansible.Lookup("ANSIBLE_VAULT_ID_MATCH", "defaults.vault_id_match")
	if only, _ := value.Bool(setting.Value); !only {
		ids = append(ids, slices.DeleteFunc(all, matches)...)
	}
	if len(ids) == 0 {
		return "", fault.New("there is no password for this vault").
			WithHint("give --vault-password-file, --vault-id or --ask-vault-pass, or set vault_password_file in ansible.cfg")
	}

	var reasons []string
	for _, id := range ids {
		opened, err := k.try(ctx, id, s)
		if err == nil {
			return opened, nil
		}
		reasons = append(reasons, fault.FirstLine(err))
	}
	return "", fault.New("cannot open this vault: %s", strings.Join(reasons, "; "))
}

func (k *Keyring) try(ctx context.Context, id config.VaultID, s sealed) (string, error) {
	k.Memory.mu.Lock()
	defer k.Memory.mu.Unlock()
	// A typed password serves the project and the inventory that it was typed for. A script's depends on its environment too.
	project := k.Config.Caller.Project(filepath.Join(k.Config.Caller.Dir, config.FileName))
	key, lasts := fmt.Sprintf("%#v %q %q", id, project, k.Config.InventoryID().Absolute), time.Duration(1<<63-1)
	if id.File.Path != "" {
		key, lasts = key+fmt.Sprint(k.Config.Caller.LastingEnv()), k.Config.InventoryCache
	}
	if kept, ok := k.Memory.passwords[key]; ok && time.Since(kept.since) < lasts {
		if text, err := s.open(kept.password); err == nil {
			return text, nil
		}
	}

	got, ok := k.fetched[id]
	if !ok {
		if got.password, got.err = k.fetch(ctx, id); k.fetched == nil {
			k.fetched = map[config.VaultID]fetched{}
		}
		k.fetched[id] = got
	}
	if got.err != nil {
		return "", got.err
	}
	text, err := s.open(got.password)
	switch {
	case err != nil && id.File.Path == "":
		return "", errors.New("the password that was typed does not fit")
	case err != nil:
		return "", fmt.Errorf("the password from %s does not fit", id.File.Name)
	case id.File.Path == "" || program.Is(id.File.Path):
		if k.Memory.passwords == nil {
			k.Memory.passwords = map[string]remembered{}
		}
		k.Memory.passwords[key] = remembered{got.password, time.Now()}
	}
	return text, nil
}

func (k *Keyring) fetch(ctx context.Context, id config.VaultID) (string, error) {
	switch file := id.File; {
	case file.Path == "" && k.Ask == nil:
		return "", errors.New("there is nobody to ask for its password")
	case file.Path == "":
		typed, err := k.Ask(ctx, fmt.Sprintf("Vault password (%s): ", fault.Printable(id.Label)), true)
		return strings.TrimSpace(typed), err
	case !program.Is(file.Path):
		data, err := textfile.Bytes(file.Path)
		if err != nil {
			return "", textfile.Failure(file.Name, err)
		}
		return strings.TrimSpace(string(data)), nil
	default:
		var arguments []string
		if strings.HasSuffix(strings.TrimSuffix(file.Path, filepath.Ext(file.Path)), "-client") {
			arguments = []string{"--vault-id", id.Label}
		}
		printed, err := program.Output(ctx, k.Config.Caller, file, arguments...)
		return strings.Trim(printed, "\r\n"), err
	}
}
