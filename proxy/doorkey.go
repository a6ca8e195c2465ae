package proxy

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/textfile"
)

// doorKey returns the pinned door's host key, made on first use, and sees to it that the
// known_hosts file which the ssh-config block names has it.
func doorKey(stateDir string) (ssh.Signer, error) {
	path := filepath.Join(stateDir, "door_key")
	cannotKeep := func(err error) error {
		return fault.At(path, "cannot keep the daemon's host key: %v", textfile.Reason(err)).
			WithHint("mend that, or name another folder in PINHOP_STATE_DIR")
	}
	if err := textfile.MakeFolder(stateDir); err != nil {
		return nil, cannotKeep(err)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(path); err == nil {
			data, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, cannotKeep(err)
	}
	key, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return nil, fault.At(path, "the daemon's host key is damaged").WithHint("remove the file, and another is made")
	}
	line := append([]byte(sshblock.HostKeyAlias+" "), ssh.MarshalAuthorizedKey(key.PublicKey())...)
	if known, _ := os.ReadFile(sshblock.KnownHosts(stateDir)); !bytes.Equal(known, line) {
		if err := textfile.Replace(sshblock.KnownHosts(stateDir), line); err != nil {
			return nil, cannotKeep(err)
		}
	}
	return key, nil
}

// createKey leaves the key of whoever comes first.
func createKey(path string) error {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, sshblock.HostKeyAlias)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".door_key-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(pem.Encode(draft, block), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
