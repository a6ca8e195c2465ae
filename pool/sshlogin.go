package pool

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
)

// sshLogin is a login that the system's ssh makes. The way there, the verdict on the host key and the
// answer to each question still come from here.
type sshLogin struct {
	*handshake
	secrets sshSecrets
}

var (
	errLoginOver  = errors.New("the login is over")
	errUnanswered = errors.New("the server got no answer")
)

func (h *handshake) bySystem() error {
	system := h.hop.Login.System
	if slices.Contains(system.Methods, methodGSSAPI) {
		h.conn.principal = h.principalOf(h.hop)
	}
	arguments, err := h.sshArguments()
	if err != nil {
		return err
	}
	stream, err := h.begin()
	if err != nil {
		return err
	}
	l := &sshLogin{h, sshSecrets{handshake: h, sent: map[secretSlot]string{}}}
	m, stopAnswering, err := l.start(arguments, stream)
	if err != nil {
		return failed(stepLogin, h.hop, "cannot start the system's ssh: %v", err)
	}

	loggedIn := false
	select {
	case <-m.ready:
		loggedIn = true
	case <-m.silent:
	case <-h.ctx.Done():
	}
	h.cancel(errLoginOver)
	said := m.takeLines()
	if !loggedIn {
		m.Close() // first, since ssh would take the end of a callback for an empty answer
	}
	stopAnswering()
	l.secrets.settle(loggedIn, said)

	if !loggedIn || h.conn.hostKey == nil || h.refusal != nil {
		m.Close()
		return l.explain(said, stream)
	}
	if h.conn.client, h.conn.socket, err = m.attach(h.hop); err != nil {
		m.Close()
		return failed(stepLogin, h.hop, "cannot use the connection that the system's ssh made: %v", err)
	}
	h.conn.master = m
	return nil
}

// start takes over stream, even if it fails.
func (l *sshLogin) start(arguments []string, stream Stream) (m *master, stopAnswering func(), err error) {
	folder, err := newSSHFolder(l.hop.Login.System.Env)
	if err == nil {
		stopAnswering, err = folder.serve(l.answer)
	}
	if err != nil {
		stream.Close()
	} else if m, err = startMaster(l.hop.Login.System, folder, arguments, stream); err != nil {
		stopAnswering()
	}
	if err != nil {
		os.RemoveAll(string(folder))
	}
	return m, stopAnswering, err
}

// answer replies to one of ssh's callbacks.
func (l *sshLogin) answer(kind, text string) (reply string, err error) {
	switch {
	case kind == "ORDER" || kind == "ADDRESS":
		return "", nil
	case kind == "HOSTNAME":
		return l.vouch(text)
	case kind == "none": // a request to touch a security key
		l.conn.attended = true
		l.who.warn(fault.Printable(text) + ", to log in to " + l.hop.Name)
		return "", errNoReply
	case strings.HasPrefix(text, "Enter passphrase for key") || strings.HasPrefix(text, "Enter PIN"):
		// No server can pose as this, since ssh starts each of its questions with the user and the alias.
		if reply, err = l.secrets.answer(text); err != nil {
			l.note("ssh asked %q: %v", text, err)
		}
		return reply, err
	}

	who := l.hop.User + "@" + sshAlias
	question, fromServer := strings.CutPrefix(text, "("+who+") ")
	isPassword := fromServer && l.passwords.meansPassword(question)
	if !fromServer && strings.HasSuffix(text, "@"+sshAlias+"'s password: ") {
		question, isPassword = "password: ", true
	}
	if err = l.passwords.withheld(); !l.conn.guarded {
		reply, err = l.passwords.answer(question, true, isPassword)
	}
	if err != nil {
		l.note("the server asked %q: %v", question, err)
		l.cancel(errUnanswered)
		return "", errNoReply
	}
	return reply, nil
}

// vouch returns a line of known_hosts for the key that the server shows, if pinhop would accept it.
func (l *sshLogin) vouch(shown string) (line string, err error) {
	blob, _ := base64.StdEncoding.DecodeString(shown) // a part is no key
	key, err := ssh.ParsePublicKey(blob)
	if err != nil {
		l.refusal = failed(stepHostKey, l.hop, "pinhop cannot read its key: %v", err)
		return "", l.refusal
	}
	if err := l.checkHostKey("", nil, key); err != nil {
		return "", err
	}
	if l.conn.guarded && l.hop.Login.System.Options["GSSAPIDelegateCredentials"] != "" {
		l.refusal = failed(stepHostKey, l.hop, "its key differs from the one at %s, so it gets no Kerberos ticket", l.conn.known.pos).
			withHint("mend that line, or turn off GSSAPIDelegateCredentials")
		return "", l.refusal
	}
	return sshAlias + " " + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(plainKey(key)))), nil
}

func mentions(said []string, phrases ...string) bool {
	text := strings.Join(said, "\n")
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// explain says which step ssh had reached.
func (l *sshLogin) explain(said []string, stream Stream) error {
	cause := context.Cause(l.ctx)
	var f *failure
	switch timedOut, verified := errors.Is(cause, errTimeout), l.conn.hostKey != nil; {
	case l.refusal != nil:
		return l.refusal
	case l.Pool.ctx.Err() != nil:
		return errClosed
	case verified && timedOut:
		f = failed(stepLogin, l.hop, "no verdict within %v", l.patience)
	case verified && (mentions(said, "Permission denied", "Received disconnect") || l.passwords.sent || errors.Is(cause, errUnanswered)):
		f = l.rejected("permission denied, with the system's ssh trying %s", strings.Join(l.sshMethods(), ", ")).
			withHint("check the user, and any Kerberos ticket or token; plain `ssh -v` shows each try")
	case verified:
		f = failed(stepLogin, l.hop, "the system's ssh did not get in")
	case mentions(said, "Unable to negotiate"):
		f = failed(stepHostKey, l.hop, "no algorithm in common")
	case timedOut:
		f = cannotConnect(l.place, "no SSH handshake within %v", l.patience)
	default:
		f = cannotConnect(l.place, "the system's ssh could not connect")
		f.dropped = mentions(said, "kex_exchange_identification", "banner exchange")
		f = l.blameCommand(f, stream)
	}
	f = f.withDetails(l.tried...)
	for _, line := range said {
		f = f.withDetails("ssh: " + strings.TrimPrefix(line, "ssh: "))
	}
	return f
}
