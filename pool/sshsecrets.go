package pool

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

// A secretSlot stands for one question of the system's ssh, about one key or token, with the answer that
// the route gives to it.
type secretSlot [sha256.Size]byte

// sshSecrets answers what the system's ssh asks in order to unlock a key or a token, during one login.
//
// A token locks itself after a few wrong PINs. So an answer is tried by one login at a time until it
// has proved right, and one from the route that proved wrong is not tried again.
type sshSecrets struct {
	*handshake
	sent map[secretSlot]string
	pins []secretSlot // those of sent that are for a PIN
	done func()       // of takeTurn, or nil
}

func (s *sshSecrets) answer(question string) (string, error) {
	system, given := s.hop.Login.System, string(s.hop.Login.Passphrase)
	isPIN := strings.HasPrefix(question, "Enter PIN")
	if isPIN {
		given = string(system.PIN)
	}
	slot := secretSlot(sha256.Sum256(fmt.Appendf(nil, "%#v", []any{question, given, system.Options, credentialEnv(system), s.creds.fingerprints()})))
	if _, again := s.sent[slot]; again {
		s.disprove(slot)
	}
	answer, proven := s.keys.proven.Load(slot)
	if !proven && s.done == nil {
		var err error
		if s.done, err = s.takeTurn(); err != nil {
			return "", err
		}
		answer, proven = s.keys.proven.Load(slot)
	}
	_, wrong := s.keys.wrong.Load(slot)
	switch {
	case proven:
	case given != "" && wrong:
		return "", errors.New("the one that was given is wrong")
	case given != "":
		answer = given
	default:
		typed, err := s.ask(fault.Printable(question), true)
		if err != nil {
			return "", err
		} else if typed == "" {
			return "", errors.New("none was typed")
		}
		answer = typed
	}
	if s.sent[slot] = answer.(string); isPIN {
		s.pins = append(s.pins, slot)
	}
	return answer.(string), nil
}

func (s *sshSecrets) disprove(slot secretSlot) {
	s.keys.proven.Delete(slot)
	s.keys.wrong.Store(slot, struct{}{})
	delete(s.sent, slot)
}

// settle draws the lesson from how the login ended, and from what ssh said on the way.
func (s *sshSecrets) settle(loggedIn bool, said []string) {
	for _, slot := range s.pins { // unlike a wrong passphrase, a wrong PIN is not asked for again
		if mentions(said, "login failed", "C_Login failed", "incorrect passphrase") {
			s.disprove(slot)
		}
	}
	for slot, answer := range s.sent {
		if loggedIn && !mentions(said, "signing failed") {
			s.keys.proven.Store(slot, answer)
		}
	}
	if s.done != nil {
		s.done()
	}
}
