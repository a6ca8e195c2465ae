package pool

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/resolver"
)

// checkHostKey runs before any credential is sent, and again if the server changes its key later.
func (h *handshake) checkHostKey(_ string, _ net.Addr, key ssh.PublicKey) error {
	h.mu.Lock()
	first := h.conn.hostKey
	h.mu.Unlock()
	if first != nil {
		if !sameKey(plainKey(first), plainKey(key)) {
			return errors.New("the host key changed in mid-connection")
		}
		return nil
	}

	known, err := h.judge(key)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refusal = err; err == nil {
		h.conn.hostKey, h.conn.known, h.conn.guarded = key, known, known.status == keyChanged
		h.patience *= loginPatience
		h.clock.Reset(h.patience)
	}
	return err
}

func (h *handshake) judge(key ssh.PublicKey) (verdict, error) {
	if first := h.earlier; first != nil && first.hostKey != nil && sameKey(first.hostKey, key) {
		return first.known, nil // nobody is asked or warned twice
	}
	if err := h.pins.check(h.hop, key, h.conn.peer); err != nil {
		return verdict{}, err
	}
	if bits := rsaBits(key); bits > 0 && bits < h.hop.Algorithms.MinRSABits {
		return verdict{}, failed(stepHostKey, h.hop, "its RSA key has %d bits, fewer than RequiredRSASize", bits)
	}
	known, err := h.consult(h.hop, key, verdict{})
	if err != nil {
		return known, err
	}
	keys := h.hop.HostKeys
	shown := plainKey(key).Type() + " " + ssh.FingerprintSHA256(plainKey(key))
	switch {
	case isAhead(h.ctx) && known.status != keyKnown && (known.status != keyUnknown || !keepsNoKeys(keys)):
		return known, errNotAhead
	case known.status == keyRevoked:
		return known, failed(stepHostKey, h.hop, "its key is revoked").withDetails("it shows "+shown, "revoked at "+known.pos.String())
	case known.status == keyChanged && keys.Policy == "no":
		h.who.warn(fmt.Sprintf("the host key of %q differs from the one at %s; going on, as host key checking is off", h.hop.Name, known.pos))
	case known.status == keyChanged:
		return known, failed(stepHostKey, h.hop, "its key has changed").
			withDetails("it shows "+shown, "another is recorded at "+known.pos.String()).
			withHint("if the machine was rebuilt, run: %s", words.Join("ssh-keygen", "-f", known.pos.File, "-R", known.name))
	case known.status == keyUnknown:
		if err := h.admit(shown); err != nil {
			return known, err
		}
		if err := recordHostKey(keys, plainKey(key)); err != nil {
			h.who.warn(fmt.Sprintf("cannot record the host key of %q: %v", h.hop.Name, err))
		}
		return h.consult(h.hop, key, known)
	}
	return known, nil
}

// admit applies the policy to a host that known_hosts does not have.
func (h *handshake) admit(shown string) error {
	keys := h.hop.HostKeys
	unknown := failed(stepHostKey, h.hop, "%s is not a known host", keys.Names[0]).
		withDetails("it shows "+shown, "looked in "+strings.Join(keys.Files, ", ")).
		withHint("add its key to known_hosts, or set StrictHostKeyChecking=accept-new")
	switch keys.Policy {
	case "yes":
		return unknown
	case "ask":
		answer, err := h.ask(fmt.Sprintf("%q (%s) is not a known host. It shows the key\n  %s\nTrust it from now on (yes/no)? ",
			h.hop.Name, keys.Names[0], shown), false)
		if err != nil {
			return unknown.withDetails(err.Error())
		}
		if answer = strings.TrimSpace(answer); !strings.EqualFold(answer, "yes") && !strings.HasSuffix(shown, " "+answer) {
			return unknown.withDetails("the answer was not yes")
		}
	}
	return nil
}

// stillKnown reports whether known_hosts and the Kerberos ticket, which may have changed, still stand
// behind a connection and those that carry it.
func (p *Pool) stillKnown(c *conn, hop *resolver.Hop) bool {
	if c.via != nil && !p.stillKnown(c.via, hop.Via) || c.principal != "" && p.principalOf(hop) != c.principal {
		return false
	}
	p.mu.Lock()
	before := c.known
	p.mu.Unlock()
	now, err := p.consult(hop, c.hostKey, before)
	if err != nil || now.status != keyKnown && now.status != before.status {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.known = now
	return true
}

// preferKnown orders host key algorithms so that a server with several keys shows one that can be
// checked: first those in known_hosts, then the pinned one, and certificates last if nobody vouches.
func (h *handshake) preferKnown(algorithms []string) ([]string, error) {
	files, err := h.knownHostsFiles(h.hop.HostKeys)
	if err != nil {
		return nil, err
	}
	var recorded []string
	vouched := false
	for _, name := range lookupNames(h.hop.HostKeys) {
		for _, entry := range matching(files, name) {
			if entry.marker == "" {
				recorded = append(recorded, entry.key.Type())
			}
			vouched = vouched || entry.marker == markerAuthority
		}
	}
	pinned, err := h.pins.keyType(h.hop)
	rank := func(algorithm string) int {
		kind, isCert := strings.CutSuffix(algorithm, certificateSuffix)
		if strings.HasPrefix(kind, "rsa-sha2-") {
			kind = ssh.KeyAlgoRSA
		}
		isRecorded, isPinned := !isCert && slices.Contains(recorded, kind), !isCert && kind == pinned
		return slices.Index([]bool{
			isCert && vouched, isRecorded && isPinned, isRecorded, isPinned, !isCert, true,
		}, true)
	}
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return rank(a) - rank(b) }), err
}
