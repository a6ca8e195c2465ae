package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/pinhop/pinhop/internal/fault"
)

// typingTries is how often a person may mistype a password or passphrase, as in OpenSSH.
const typingTries = 3

// An attempt is one key, or one password, to offer.
type attempt struct {
	method string
	label  string
	// start returns what to hand to the library, or why this attempt cannot be made.
	start func() (ssh.AuthMethod, error)
}

// attempts lists what can be offered, in order. Call done when the login is over.
func (h *handshake) attempts(creds *credentials) (all []attempt, done func()) {
	h.tried = slices.Clone(creds.problems)
	ctx, done := context.WithCancel(h.ctx)
	secrets := &passwords{handshake: h}
	for _, method := range h.hop.Login.Methods {
		if method == "publickey" {
			all = append(all, h.keyAttempts(ctx, creds)...)
		} else {
			all = append(all, secrets.attempts(method)...)
		}
	}
	return all, done
}

// next gives the library the first remaining attempt that the server allows at this stage.
func (h *handshake) next(remaining *[]attempt, state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	for {
		i := slices.IndexFunc(*remaining, func(a attempt) bool { return slices.Contains(state.AllowedMethods, a.method) })
		if i < 0 {
			break
		}
		a := (*remaining)[i]
		*remaining = slices.Delete(*remaining, i, i+1)
		method, err := a.start()
		if err == nil {
			h.note("tried %s", a.label)
			return method, nil
		}
		if !errors.Is(err, errPointless) {
			h.note("%s: %v", a.label, err)
		}
	}
	refused := failed(stepLogin, h.hop, "permission denied; the server takes %s", strings.Join(state.AllowedMethods, ", ")).
		withDetails("the user is from " + cmp.Or(h.hop.From["user"], "default")).
		withHint("check the user, and that the key is in its authorized_keys")
	if slices.ContainsFunc(state.AllowedMethods, func(m string) bool { return strings.HasPrefix(m, "gssapi") || m == "hostbased" }) {
		refused = refused.withDetails("pinhop cannot log in by GSSAPI or host-based trust")
	}
	if len(h.tried) == 0 {
		refused = refused.withHint("there was nothing to offer: set ansible_private_key_file or ansible_password, or load a key into ssh-agent")
	}
	return nil, refused
}

var errPointless = errors.New("not worth trying")

// keyAttempts puts the named keys before the agent's others, which could use up MaxAuthTries, and
// keys that need a passphrase last.
func (h *handshake) keyAttempts(ctx context.Context, creds *credentials) []attempt {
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
		label := "key " + file.name
		switch {
		case file.signer != nil:
			offer(&ready, label, file.public, func() (ssh.Signer, error) { return file.signer, nil })
		case creds.agentHas(file.public):
			offer(&ready, label, file.public, fromAgent(file.public))
		case file.encrypted != nil:
			offer(&locked, label, file.public, func() (ssh.Signer, error) { return h.unlock(file) })
		default:
			h.note("%s: %v", label, file.problem)
		}
	}
	for _, key := range creds.inAgent {
		if _, isCertificate := key.public.(*ssh.Certificate); isCertificate || creds.fileFor(key.public) == nil {
			offer(&others, "agent key "+cmp.Or(key.comment, ssh.FingerprintSHA256(key.public)), key.public, fromAgent(key.public))
		}
	}
	return slices.Concat(ready, others, locked)
}

func (h *handshake) keyAttempt(label string, key ssh.PublicKey, open func() (ssh.Signer, error)) attempt {
	return attempt{"publickey", label, func() (ssh.AuthMethod, error) {
		if key == nil { // an old format hides even the public half
			signer, err := open()
			if err != nil {
				return nil, err
			}
			key = signer.PublicKey()
		}
		algorithms := []string{plainKey(key).Type()}
		if algorithms[0] == ssh.KeyAlgoRSA {
			algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
		}
		if allowed := h.hop.Algorithms.UserKeys; allowed != nil {
			algorithms = slices.DeleteFunc(algorithms, func(a string) bool {
				return !slices.Contains(allowed, a) && !slices.Contains(allowed, a+"-cert-v01@openssh.com")
			})
		}
		if bits := rsaBits(key); len(algorithms) == 0 || bits > 0 && bits < h.hop.Algorithms.MinRSABits {
			return nil, errors.New("PubkeyAcceptedAlgorithms or RequiredRSASize rules it out")
		}
		return ssh.PublicKeys(&lazySigner{key, algorithms, func() (ssh.Signer, error) {
			signer, err := open()
			if err != nil {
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
func (s *lazySigner) Algorithms() []string     { return s.algorithms }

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

// agentSigner is good until ctx ends.
func agentSigner(ctx context.Context, path string, key ssh.PublicKey) (ssh.Signer, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("the agent is gone: %w", reason(err))
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	signers, err := agent.NewClient(socket).Signers()
	for _, signer := range signers {
		if sameKey(signer.PublicKey(), key) {
			return signer, nil
		}
	}
	return nil, cmp.Or(err, errors.New("the agent no longer has it"))
}

func (h *handshake) unlock(file *keyFile) (ssh.Signer, error) {
	if passphrase := h.hop.Login.Passphrase; passphrase != "" {
		signer, err := ssh.ParsePrivateKeyWithPassphrase(file.encrypted, []byte(passphrase))
		if err != nil {
			return nil, errors.New("the passphrase that was given does not unlock it")
		}
		return signer, nil
	}

	h.clock.Stop()
	defer func() { h.clock.Reset(h.patience) }()
	select {
	case h.keys.unlocking <- struct{}{}:
		defer func() { <-h.keys.unlocking }()
	case <-h.ctx.Done():
		return nil, h.ctx.Err()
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
