package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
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

// errPointless is why an attempt is passed over without a word in the error.
var errPointless = errors.New("not worth trying")
