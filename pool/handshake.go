package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/resolver"
)

// loginPatience is how many connect timeouts a login may take once the host key is accepted.
// Servers that ask a directory, or a phone, are slower than the network.
const loginPatience = 6

const tooManyTries = "oo many authentication" // as sshd and Go's servers put it

// handshake is one attempt to log in at one address. It reaches the server, has checkHostKey judge its key,
// and then offers each of attempts that the server allows. If one of those takes the system's ssh, a second
// handshake starts over with bySystem.
type handshake struct {
	*Pool
	ctx     context.Context
	cancel  context.CancelCauseFunc
	hop     *resolver.Hop
	creds   *credentials
	who     Asker
	place   string
	earlier *conn // what came of the attempt that handed over to this one, if any

	passwords  passwords
	remaining  []attempt
	offered    []ssh.PublicKey
	allowed    []string // the methods that the server takes now
	passed     int      // how many it has accepted
	handedOver bool

	// The library calls back from goroutines of its own, which can outlast a failed handshake.
	mu       sync.Mutex
	conn     conn
	clock    *time.Timer
	patience time.Duration
	refusal  error    // why the host key was refused
	tried    []string // login attempts, for the error
}

func (p *Pool) newHandshake(ctx context.Context, hop *resolver.Hop, address string, creds *credentials, who Asker) *handshake {
	h := &handshake{Pool: p, hop: hop, creds: creds, who: who, place: net.JoinHostPort(address, strconv.Itoa(hop.Port))}
	h.ctx, h.cancel = context.WithCancelCause(ctx)
	h.conn, h.passwords, h.tried = conn{hop: hop, peer: address}, passwords{handshake: h}, slices.Clone(creds.problems)
	return h
}

// begin reaches the server, and starts the clock.
func (h *handshake) begin() (stream Stream, err error) {
	if stream, h.conn.via, err = h.reach(h.ctx, h.hop, h.conn.peer, h.who); err == nil {
		h.patience, h.clock = h.hop.Timing.Connect, time.AfterFunc(h.hop.Timing.Connect, func() { h.cancel(errTimeout) })
	}
	return stream, err
}

// end returns the connection, or lets go of the jump host if the attempt ended with an error.
func (h *handshake) end(err error) (*conn, error) {
	if h.cancel(nil); h.clock != nil {
		h.clock.Stop()
	}
	if err == nil {
		return &h.conn, nil
	}
	if h.conn.via != nil {
		h.release(h.conn.via, false)
	}
	return nil, err
}

// byLibrary makes the connection in this process, or returns errHandOver.
func (h *handshake) byLibrary() error {
	config, err := h.config()
	if err != nil {
		return err
	}
	stream, err := h.begin()
	if err != nil {
		return err
	}
	socket := &watchedConn{Conn: asConn(stream)}
	stop := context.AfterFunc(h.ctx, func() { socket.Close() })
	h.remaining = h.attempts(h.ctx)
	config.AuthCallback = func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
		if err := cmp.Or(h.ctx.Err(), socket.ended()); err != nil { // which the library takes for one more refusal
			return nil, err
		}
		return h.next(state)
	}
	connection, channels, requests, err := ssh.NewClientConn(socket, h.place, config)
	if err == nil {
		h.conn.client, h.conn.socket = ssh.NewClient(connection, channels, requests), socket
	}
	if stop() && err == nil {
		return nil
	}
	defer socket.Close()
	if h.leavesToSSH(err) {
		return errHandOver
	}
	return h.explain(err, socket, stream)
}

// ask stops the clock while a person thinks.
func (h *handshake) ask(question string, secret bool) (string, error) {
	if h.hop.Login.Batch {
		return "", errors.New("BatchMode forbids asking")
	}
	h.clock.Stop()
	defer func() { h.clock.Reset(h.patience) }()
	return h.who.Ask(h.ctx, question, secret)
}

func (h *handshake) note(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tried = append(h.tried, fmt.Sprintf(format, args...))
}

// explain says which step a failed handshake had reached.
func (h *handshake) explain(err error, socket *watchedConn, stream Stream) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var own *failure
	var explained *fault.Error
	var mismatch *ssh.AlgorithmNegotiationError
	timedOut := errors.Is(context.Cause(h.ctx), errTimeout)
	switch {
	case h.refusal != nil:
		return h.refusal
	case errors.As(err, &explained):
		return explained
	case errors.As(err, &own):
		return own.withDetails(h.tried...)
	case h.ctx.Err() != nil && !timedOut:
		return errClosed
	case h.conn.hostKey != nil && timedOut:
		return failed(stepLogin, h.hop, "no verdict within %v", h.patience).withDetails(h.tried...)
	case h.conn.hostKey != nil && strings.Contains(err.Error(), tooManyTries):
		return h.rejected("the server ended the login: %v", errors.Unwrap(err)).withDetails(h.tried...).
			withHint("name the right key in ansible_private_key_file or IdentityFile; its .pub will do for one in the agent")
	case h.conn.hostKey != nil && (h.passwords.sent || len(h.offered) > 0 || strings.Contains(err.Error(), "ssh: disconnect")):
		return h.rejected("the server ended the login: %v", errors.Unwrap(err)).withDetails(h.tried...)
	case h.conn.hostKey != nil:
		return failed(stepLogin, h.hop, "the server ended the login: %v", errors.Unwrap(err)).withDetails(h.tried...)
	case errors.As(err, &mismatch):
		return failed(stepHostKey, h.hop, "no %s algorithm in common; the server offers %v", mismatch.What, mismatch.RequestedAlgorithms)
	}

	greeted, said := socket.greeting()
	f := cannotConnect(h.place, "the SSH handshake failed: %v", reason(errors.Unwrap(err)))
	if timedOut {
		f = cannotConnect(h.place, "no SSH handshake within %v", h.patience)
	} else if !greeted {
		f = cannotConnect(h.place, "closed before any SSH greeting").withHint("the server may be past MaxStartups, or may be blocking this address")
		f.dropped = true
	}
	if !greeted && said != "" {
		f = f.withDetails("it said: " + said)
	}
	return h.blameCommand(f, stream)
}

// blameCommand adds what a ProxyCommand has to say to the failure of a connection that it carried.
func (h *handshake) blameCommand(f *failure, stream Stream) *failure {
	if command, ok := stream.(*process); ok {
		lines, broken := command.complaint()
		if broken {
			f = commandFailed(h.place, h.hop)
		}
		f = f.withDetails(lines...)
	}
	return f
}
