package pool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/resolver"
)

// loginPatience is how many connect timeouts a login may take once the host key is accepted.
// Servers that ask a directory, or a phone, are slower than the network.
const loginPatience = 6

// handshake is one attempt to log in at one address.
type handshake struct {
	*Pool
	ctx   context.Context
	hop   *resolver.Hop
	who   Asker
	place string

	// The library calls back from goroutines of its own, which can outlast a failed handshake.
	mu       sync.Mutex
	conn     conn
	clock    *time.Timer
	patience time.Duration
	refusal  error    // why the host key was refused
	tried    []string // login attempts, for the error
}

func (p *Pool) login(ctx context.Context, hop *resolver.Hop, address string, creds *credentials, who Asker) (*conn, error) {
	stream, via, err := p.reach(ctx, hop, address, who)
	if err != nil {
		return nil, err
	}
	socket := &watchedConn{Conn: asConn(stream)}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	h := &handshake{Pool: p, ctx: ctx, hop: hop, who: who, place: net.JoinHostPort(address, strconv.Itoa(hop.Port))}
	h.conn = conn{hop: hop, via: via, peer: address}
	h.patience, h.clock = hop.Timing.Connect, time.AfterFunc(hop.Timing.Connect, func() { cancel(errTimeout) })
	defer h.clock.Stop()
	stop := context.AfterFunc(ctx, func() { socket.Close() })

	client, err := h.run(socket, creds)
	if stop() && err == nil {
		h.conn.client = client
		return &h.conn, nil
	}
	err = h.explain(err, socket, stream)
	socket.Close()
	if via != nil {
		p.release(via, false)
	}
	return nil, err
}

func (h *handshake) run(socket net.Conn, creds *credentials) (*ssh.Client, error) {
	config, err := h.config()
	if err != nil {
		return nil, err
	}
	attempts, done := h.attempts(creds)
	defer done()
	config.AuthCallback = func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) { return h.next(&attempts, state) }
	connection, channels, requests, err := ssh.NewClientConn(socket, h.place, config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(connection, channels, requests), nil
}

func (h *handshake) config() (*ssh.ClientConfig, error) {
	supported, insecure, wanted := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms(), h.hop.Algorithms
	supported.KeyExchanges = append(supported.KeyExchanges, "curve25519-sha256@libssh.org")
	var err error
	choose := func(option string, wanted, supported, insecure []string) []string {
		if wanted == nil {
			return supported
		}
		both := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
			return !slices.Contains(supported, name) && !slices.Contains(insecure, name)
		})
		if len(both) == 0 {
			err = failed(stepHostKey, h.hop, "pinhop supports none of the algorithms that the ssh option %s allows", option)
		}
		return both
	}
	config := &ssh.ClientConfig{User: h.hop.User, HostKeyCallback: h.checkHostKey}
	config.Ciphers = choose("Ciphers", wanted.Ciphers, supported.Ciphers, insecure.Ciphers)
	config.MACs = choose("MACs", wanted.MACs, supported.MACs, insecure.MACs)
	config.KeyExchanges = choose("KexAlgorithms", wanted.KeyExchanges, supported.KeyExchanges, insecure.KeyExchanges)
	hostKeys := choose("HostKeyAlgorithms", wanted.HostKeys, supported.HostKeys, insecure.HostKeys)
	if err != nil {
		return nil, err
	}
	config.HostKeyAlgorithms, err = h.preferKnown(hostKeys)
	return config, err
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
	if command, ok := stream.(*process); ok {
		lines, broken := command.complaint()
		if broken {
			f = commandFailed(h.place, h.hop)
		}
		f = f.withDetails(lines...)
	}
	return f
}

// watchedConn keeps the first bytes that a server sends.
type watchedConn struct {
	net.Conn
	mu      sync.Mutex
	opening []byte
}

func (c *watchedConn) Read(data []byte) (int, error) {
	const kept = 256
	n, err := c.Conn.Read(data)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opening = append(c.opening, data[:min(n, kept-len(c.opening))]...)
	return n, err
}

// greeting reports whether the server has identified itself, and returns its first line.
func (c *watchedConn) greeting() (greeted bool, firstLine string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line, _, _ := bytes.Cut(c.opening, []byte("\n"))
	return bytes.Contains(c.opening, []byte("SSH-")), string(bytes.TrimSpace(line))
}
