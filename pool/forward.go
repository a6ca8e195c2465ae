package pool

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/resolver"
)

// Forward returns a byte pipe to a port as hop sees it.
func (p *Pool) Forward(ctx context.Context, hop *resolver.Hop, who Asker, host string, port int) (Stream, error) {
	return p.Dial(ctx, hop, who, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
}

// Dial has hop connect to an address, as `ssh -L` does. The network is "tcp" or "unix".
func (p *Pool) Dial(ctx context.Context, hop *resolver.Hop, who Asker, network, address string) (Stream, error) {
	to, err := parseEndpoint(network, address)
	if err != nil {
		return nil, err
	}
	kind, request := "direct-tcpip", append(to.marshal(), endpoint{host: "127.0.0.1", port: 65535}.marshal()...)
	if to.path != "" {
		kind, request = "direct-streamlocal@openssh.com", append(to.marshal(), endpoint{}.marshal()...)
	}
	for retried := false; ; retried = true {
		c, err := p.acquireToForward(ctx, hop, who)
		if err != nil {
			return nil, err
		}
		release := sync.OnceFunc(func() { p.release(c, false) })
		channel, requests, err := c.open(ctx, kind, request, hop.Timing.Connect)
		if err == nil {
			p.tell(who, hop, c)
			return newChannelStream(channel, requests, release), nil
		}

		var refusal *ssh.OpenChannelError
		switch {
		case ctx.Err() != nil:
		case errors.As(err, &refusal):
			err = fault.New("%q cannot connect to %s: %s: %.200s", hop.Name, address, refusal.Reason, refusal.Message)
		case errors.Is(err, errTimeout) && c.answers(hop.Timing.Connect):
			err = fault.New("%q cannot connect to %s: %v", hop.Name, address, err)
		default: // the kept connection had died, and nothing was sent
			if p.retire(c); !retried {
				release()
				continue
			}
			err = explain(failed(stepSession, hop, "the server does not answer: %v", err), hop)
		}
		release()
		return nil, err
	}
}

// acquireToForward refuses a host that may not be what it claims, as OpenSSH does.
func (p *Pool) acquireToForward(ctx context.Context, hop *resolver.Hop, who Asker) (*conn, error) {
	c, err := p.acquire(ctx, hop, who, false)
	if err != nil {
		return nil, p.fail(who, hop, err)
	}
	if c.guarded {
		p.release(c, false)
		return nil, fault.New("nothing is forwarded to or from %q, since known_hosts has another key for it", hop.Name)
	}
	return c, nil
}

// endpoint is a TCP port or, with a path, a Unix socket.
type endpoint struct {
	host string
	port uint32
	path string
}

func parseEndpoint(network, address string) (endpoint, error) {
	if network == "unix" && address != "" {
		return endpoint{path: address}, nil
	}
	host, digits, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if network != "tcp" || err != nil || portErr != nil {
		return endpoint{}, fault.New("%q is no address of the network %q", address, network)
	}
	return endpoint{host: host, port: uint32(port)}, nil
}

func (e endpoint) marshal() []byte {
	if e.path != "" {
		return ssh.Marshal(struct{ Path string }{e.path})
	}
	return ssh.Marshal(struct {
		Host string
		Port uint32
	}{e.host, e.port})
}
