package pool

import (
	"context"
	"errors"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/resolver"
)

// Forward returns a byte pipe to a port as hop sees it. It is a [Pool.Tunnel] with hop for its last jump
// host, so its errors are about the far end, which is also the last [Use] of its way.
func (p *Pool) Forward(ctx context.Context, hop *resolver.Hop, who Asker, host string, port int) (Stream, error) {
	onward := &resolver.Hop{Name: host, Addresses: []string{host}, Port: port, Via: hop, Timing: hop.Timing}
	onward.Timing.Attempts = 1
	return p.Tunnel(ctx, onward, who)
}

// Dial has hop connect to an address, as `ssh -L` does. The network is "tcp" or "unix". The way
// that it tells of ends at hop. It refuses a host for which known_hosts has another key, whatever the policy.
func (p *Pool) Dial(ctx context.Context, hop *resolver.Hop, who Asker, network, address string) (Stream, error) {
	to, err := forwarding.Parse(network, address)
	if err != nil {
		return nil, err
	}
	channel, c, err := p.openDirect(ctx, hop, to, hop.Timing.Connect, func() (*conn, error) { return p.acquireToForward(ctx, hop, who) })
	var failure *directFailure
	switch {
	case err == nil:
		p.tell(who, hop, c)
		return p.holding(channel, c), nil
	case !errors.As(err, &failure):
		return nil, err
	case failure.died:
		return nil, explain(failed(stepSession, hop, "the server does not answer: %v", err), hop)
	case failure.refusal != nil:
		return nil, fault.New("%q cannot connect to %s: %s: %.200s", hop.Name, address, failure.refusal.Reason, failure.refusal.Message)
	}
	return nil, fault.New("%q cannot connect to %s: %v", hop.Name, address, err)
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
