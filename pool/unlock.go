package pool

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
)

// takeTurn waits, off the clock, until no other login is unlocking a key or a token.
func (h *handshake) takeTurn() (done func(), err error) {
	h.clock.Stop()
	defer func() { h.clock.Reset(h.patience) }()
	select {
	case h.keys.unlocking <- struct{}{}:
		return func() { <-h.keys.unlocking }, nil
	case <-h.ctx.Done():
		return nil, h.ctx.Err()
	}
}

func (k *keyring) isUnlocked(file *keyFile) bool {
	_, is := k.unlocked.Load(file.digest)
	return is
}

func (h *handshake) unlock(file *keyFile) (ssh.Signer, error) {
	if passphrase := h.hop.Login.Passphrase; passphrase != "" {
		return h.keys.unlockWith(file, []byte(passphrase))
	}
	if !h.keys.isUnlocked(file) {
		done, err := h.takeTurn()
		if err != nil {
			return nil, err
		}
		defer done()
	}
	if signer, ok := h.keys.unlocked.Load(file.digest); ok {
		return signer.(ssh.Signer), nil
	}
	for range typingTries {
		passphrase, err := h.ask(fmt.Sprintf("Passphrase for the key %s: ", fault.Printable(file.name)), true)
		if err != nil {
			return nil, fmt.Errorf("it needs a passphrase: %w", err)
		}
		if signer, err := ssh.ParsePrivateKeyWithPassphrase(file.encrypted, []byte(passphrase)); err == nil {
			h.keys.unlocked.Store(file.digest, signer)
			return signer, nil
		} else if passphrase == "" {
			break
		}
	}
	return nil, errors.New("the passphrase was wrong")
}

// unlockWith keeps its result, since deriving a key is slow by design, but only for those who bring
// the same passphrase.
func (k *keyring) unlockWith(file *keyFile, passphrase []byte) (ssh.Signer, error) {
	slot := sha256.Sum256(slices.Concat(file.digest[:], passphrase))
	if signer, ok := k.unlocked.Load(slot); ok {
		return signer.(ssh.Signer), nil
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(file.encrypted, passphrase)
	if err != nil {
		return nil, errors.New("the passphrase that was given does not unlock it")
	}
	k.unlocked.Store(slot, signer)
	return signer, nil
}
