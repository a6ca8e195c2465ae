package pool

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// keyAttempts puts the named keys before the agent's others, which could use up MaxAuthTries. Keys
// that may need a question come last, unless their turn would then never come.
func (h *handshake) keyAttempts(ctx context.Context) (quiet, asking []attempt) {
	creds := h.creds
	var ready, others, locked []attempt
	fromAgent := func(key ssh.PublicKey) func() (ssh.Signer, error) {
		return func() (ssh.Signer, error) { return agentSigner(ctx, h.hop.Login.Agent, key) }
	}
	// offer lists a key, after the certificates that are for it.
	offer := func(list *[]attempt, label string, key ssh.PublicKey, open func() (ssh.Signer, error)) {
		for _, certificate := range creds.certificates {
			if key != nil && sameKey(plainKey(certificate), key) {
				*list = append(*list, h.keyAttempt("the certificate of "+label, certificate, open))
			}
		}
		*list = append(*list, h.keyAttempt(label, key, open))
	}

	for _, file := range creds.files {
		label, before := "key "+file.name, len(ready)
		for _, key := range creds.inAgent {
			if isCertificate(key.public) && creds.fileFor(key.public) == file {
				ready = append(ready, h.keyAttempt("the agent's certificate of "+label, key.public, fromAgent(key.public)))
			}
		}
		switch {
		case file.signer != nil:
			offer(&ready, label, file.public, func() (ssh.Signer, error) { return file.signer, nil })
		case creds.agentHas(file.public):
			offer(&ready, label, file.public, fromAgent(file.public))
		case file.foreign:
			first := len(locked)
			offer(&locked, label, file.public, func() (ssh.Signer, error) { return nil, h.handOver() })
			for i := range locked[first:] {
				locked[first+i].bySSH = true
			}
		case file.encrypted != nil && (h.hop.Login.Passphrase != "" || h.keys.isUnlocked(file)):
			offer(&ready, label, file.public, func() (ssh.Signer, error) { return h.unlock(file) })
		case file.encrypted != nil:
			offer(&locked, label, file.public, func() (ssh.Signer, error) { return h.unlock(file) })
		case len(ready) == before:
			h.note("%s: %v", label, file.problem)
		}
	}
	for _, key := range creds.inAgent {
		if creds.fileFor(key.public) == nil {
			offer(&others, "agent key "+cmp.Or(key.comment, ssh.FingerprintSHA256(key.public)), key.public, fromAgent(key.public))
		}
	}
	if len(ready)+len(others) >= usualTries {
		return slices.Concat(ready, locked, others), nil
	}
	return slices.Concat(ready, others), locked
}

func (h *handshake) keyAttempt(label string, key ssh.PublicKey, open func() (ssh.Signer, error)) attempt {
	return attempt{method: "publickey", label: label, start: func() (ssh.AuthMethod, error) {
		if key == nil { // an old format hides even the public half
			signer, err := open()
			if err != nil {
				return nil, err
			}
			key = signer.PublicKey()
		}
		if hasKey(h.offered, key) { // from another file, or the agent
			return nil, errPointless
		}
		h.offered = append(h.offered, key)
		algorithms := []string{plainKey(key).Type()}
		if algorithms[0] == ssh.KeyAlgoRSA {
			algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
		}
		if allowed := h.hop.Algorithms.UserKeys; allowed != nil {
			algorithms = slices.DeleteFunc(algorithms, func(a string) bool {
				if isCertificate(key) {
					a = strings.TrimSuffix(a, "@openssh.com") + certificateSuffix
				}
				return !slices.Contains(allowed, a)
			})
		}
		if bits := rsaBits(key); len(algorithms) == 0 || bits > 0 && bits < h.hop.Algorithms.MinRSABits {
			return nil, errors.New("PubkeyAcceptedAlgorithms or RequiredRSASize rules it out")
		}
		return ssh.PublicKeys(&lazySigner{key, algorithms, func() (ssh.Signer, error) {
			signer, err := open()
			if err != nil && !h.handedOver {
				h.note("the server would take it, but %v", err)
			}
			return signer, err
		}}), nil
	}}
}

// lazySigner gets at the private key only once the server has said that it would take it.
type lazySigner struct {
	public     ssh.PublicKey
	algorithms []string
	open       func() (ssh.Signer, error)
}

func (s *lazySigner) PublicKey() ssh.PublicKey { return s.public }

func (s *lazySigner) Algorithms() []string { return s.algorithms }

func (s *lazySigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, s.algorithms[0])
}

func (s *lazySigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := s.open()
	if err != nil {
		return nil, err
	}
	if signer, ok := signer.(ssh.AlgorithmSigner); ok {
		return signer.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}
