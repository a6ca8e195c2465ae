package pool

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/resolver"
)

const (
	methodGSSAPI = "gssapi-with-mic"

	neededSSH = "the ssh of OpenSSH 8.5 or later on PATH"
)

var errHandOver = errors.New("the system's ssh has to make this connection")

// login makes one connection to one address. It turns to the system's ssh only once the server has
// shown that this is needed, and from then on goes straight to it.
func (p *Pool) login(ctx context.Context, hop *resolver.Hop, address string, creds *credentials, who Asker) (*conn, error) {
	var earlier *conn
	if !p.bySSH.Contains(creds.id) {
		h := p.newHandshake(ctx, hop, address, creds, who)
		if c, err := h.end(h.byLibrary()); !errors.Is(err, errHandOver) {
			return c, err
		}
		if earlier = &h.conn; hop.Login.Key == "" { // which ssh cannot be given, and the server may take next time
			p.bySSH.Add(creds.id, struct{}{})
		}
	}
	h := p.newHandshake(ctx, hop, address, creds, who)
	h.earlier = earlier
	return h.end(h.bySystem())
}

// systemAttempts returns what the system's ssh could offer under a method, beyond key files.
func (h *handshake) systemAttempts(method string) []attempt {
	system := h.hop.Login.System
	if system == nil || method == "publickey" && system.Options["PKCS11Provider"] == "" {
		return nil
	}
	return []attempt{{method: method, label: method, bySSH: true, start: func() (ssh.AuthMethod, error) {
		if method == methodGSSAPI && h.principalOf(h.hop) == "" {
			return nil, errors.New("there is no Kerberos ticket")
		}
		return nil, h.handOver()
	}}}
}

// handOver ends this attempt in favour of the system's ssh, or says why that cannot be.
func (h *handshake) handOver() error {
	if h.hop.Login.System == nil {
		return errors.New("it needs an agent, or " + neededSSH)
	}
	h.handedOver = true
	return errHandOver
}

// leavesToSSH reports whether the system's ssh may get further than this attempt, which ended with err.
func (h *handshake) leavesToSSH(err error) bool {
	var mismatch *ssh.AlgorithmNegotiationError
	switch {
	case err == nil || h.hop.Login.System == nil || h.ctx.Err() != nil:
		return false
	case errors.As(err, &mismatch):
		return h.sshWouldAgree(mismatch)
	case strings.Contains(err.Error(), tooManyTries): // before the turn of what ssh would have offered first
		for _, a := range h.remaining {
			if a.bySSH && slices.Contains(h.allowed, a.method) {
				_, _ = a.start() // it hands over if it can
			}
		}
	}
	return h.handedOver
}
