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
)

const (
	typingTries = 3 // how often a person may mistype a password or passphrase, as in OpenSSH
	usualTries  = 6 // sshd's MaxAuthTries, unless it is set
)

// An attempt is one key, or one password, to offer.
type attempt struct {
	method string
	label  string
	// start returns what to hand to the library, or why this attempt cannot be made.
	start func() (ssh.AuthMethod, error)
	// bySSH marks one that only the system's ssh can make.
	bySSH bool
}

// attempts lists what can be offered, in order. Keys in the agent can be used until ctx ends.
func (h *handshake) attempts(ctx context.Context) (all []attempt) {
	methods, system := h.hop.Login.Methods, h.hop.Login.System
	var quiet, asking []attempt
	if slices.Contains(methods, "publickey") {
		quiet, asking = h.keyAttempts(ctx)
	}
	if system != nil {
		if methods = system.Methods; system.KeysFirst {
			all, quiet = quiet, nil
		}
	}
	for _, method := range methods {
		switch method {
		case "publickey":
			all = slices.Concat(all, quiet, h.systemAttempts(method), asking)
		case "password", "keyboard-interactive":
			all = append(all, h.passwords.attempts(method)...)
		default:
			all = append(all, h.systemAttempts(method)...)
		}
	}
	return all
}

// next gives the library the first remaining attempt that the server allows at this stage.
func (h *handshake) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if passed := state.PartialSuccessMethods; len(passed) > h.passed {
		h.passed = len(passed)
		h.note("the server took that, and wants more")
		h.passwords.accepted(passed[len(passed)-1])
	}
	h.allowed = state.AllowedMethods
	for !h.handedOver {
		i := slices.IndexFunc(h.remaining, func(a attempt) bool { return slices.Contains(h.allowed, a.method) })
		if i < 0 {
			return nil, h.denied()
		}
		a := h.remaining[i]
		h.remaining = slices.Delete(h.remaining, i, i+1)
		method, err := a.start()
		if err == nil {
			h.note("tried %s", a.label)
			return method, nil
		}
		if !errors.Is(err, errPointless) && !h.handedOver {
			h.note("%s: %v", a.label, err)
		}
	}
	return nil, errHandOver
}

func (h *handshake) denied() *failure {
	f := h.rejected("permission denied; the server takes %s", strings.Join(h.allowed, ", "))
	system, takes := h.hop.Login.System, func(method string) bool { return slices.Contains(h.allowed, method) }
	if takes("hostbased") {
		f = f.withDetails("pinhop cannot log in by host-based trust")
	}
	switch onlyKerberos := takes(methodGSSAPI) && !takes("publickey"); {
	case onlyKerberos && system == nil:
		return f.withHint("GSSAPI needs " + neededSSH)
	case onlyKerberos && slices.Contains(system.Methods, methodGSSAPI):
		return f.withHint("run kinit")
	case onlyKerberos:
		return f.withHint("set GSSAPIAuthentication in ssh_config")
	case f.typed:
		return f.withHint("check the user, and what was typed")
	case len(h.tried) == 0:
		return f.withHint("there was nothing to offer: set ansible_private_key_file or ansible_password, or load a key into ssh-agent")
	}
	return f
}

// rejected returns the failure of a login on which the server has given its verdict.
func (h *handshake) rejected(format string, args ...any) *failure {
	f := failed(stepLogin, h.hop, format, args...).
		withDetails("the user is from " + cmp.Or(h.hop.From["user"], "default")).
		withHint("check the user, and that the key is in its authorized_keys")
	f.rejected, f.typed = true, h.conn.attended
	return f
}

var errPointless = errors.New("not worth trying")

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
