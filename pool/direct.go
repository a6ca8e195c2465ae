package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/resolver"
)

// A directFailure says why a server made no connection to a place. If it neither refused nor died, it
// is still trying.
type directFailure struct {
	error
	refusal *ssh.OpenChannelError
	died    bool
}

// openDirect has server connect to a place, over a connection from acquire, which it returns held. If
// that one turns out to have died, nothing was sent, and a second is tried.
func (p *Pool) openDirect(ctx context.Context, server *resolver.Hop, to forwarding.Place, patience time.Duration,
	acquire func() (*conn, error)) (*forwarding.Channel, *conn, error) {
	kind, data := to.Direct()
	for retried := false; ; retried = true {
		c, err := acquire()
		if err != nil {
			return nil, nil, err
		}
		channel, requests, err := c.open(ctx, kind, data, patience)
		if err == nil {
			return forwarding.NewChannel(channel, requests), c, nil
		} else if ctx.Err() != nil {
			p.release(c, false)
			return nil, nil, err
		}
		failure := &directFailure{error: err}
		alive := errors.As(err, &failure.refusal) || errors.Is(err, errTimeout) && c.answers(server.Timing.Connect)
		if failure.died = !alive; failure.died {
			p.retire(c)
		}
		if p.release(c, false); alive || retried {
			return nil, nil, failure
		}
	}
}

// heldChannel keeps its connection in use until it is closed.
type heldChannel struct {
	*forwarding.Channel
	release func()
}

func (p *Pool) holding(channel *forwarding.Channel, c *conn) Stream {
	return &heldChannel{channel, sync.OnceFunc(func() { p.release(c, false) })}
}

func (h *heldChannel) Close() error {
	defer h.release()
	return h.Channel.Close()
}
