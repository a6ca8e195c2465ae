package pool

import (
	"context"
	"time"

	"golang.org/x/crypto/ssh"
)

// spareLife is short, since only the opening of a channel shows a dead connection in time to take another.
const spareLife = time.Second

// spare is a session channel that was opened ahead of need. It reserves no slot: whoever next gets one takes it.
type spare struct {
	ready    chan struct{} // closed once the rest is set
	channel  ssh.Channel   // nil if it could not be opened
	requests <-chan *ssh.Request
}

// ExpectAnother says that a further session is likely to follow at once. Its channel is opened meanwhile, which
// saves it a round trip, if the server is known to allow more than one. Nothing is started on it.
func (s *Session) ExpectAnother() {
	p, c := s.pool, s.conn
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.spare != nil || c.refusedSpare || c.retired || c.proven < 2 || c.sessions >= c.limit || p.ctx.Err() != nil {
		return
	}
	next := &spare{ready: make(chan struct{})}
	c.spare = next
	p.running.Go(func() {
		var err error
		next.channel, next.requests, err = c.open(c.ctx, "session", nil, c.hop.Timing.Connect)
		if close(next.ready); err == nil {
			sleep(c.ctx, p.spareLife)
		}
		p.mu.Lock()
		unused := c.spare == next
		if c.refusedSpare = c.refusedSpare || err != nil; unused {
			c.spare = nil
		}
		if p.mu.Unlock(); unused {
			next.discard()
		}
	})
}

func (s *spare) discard() {
	if <-s.ready; s.channel != nil {
		s.channel.Close()
		ssh.DiscardRequests(s.requests)
	}
}

// openSession takes c's spare channel, or else opens one.
func (p *Pool) openSession(ctx context.Context, c *conn, patience time.Duration) (ssh.Channel, <-chan *ssh.Request, error) {
	p.mu.Lock()
	s := c.spare
	c.spare = nil
	p.mu.Unlock()
	if s != nil {
		select {
		case <-s.ready:
			if s.channel != nil && c.ctx.Err() == nil {
				return s.channel, s.requests, nil
			}
		case <-ctx.Done():
			go s.discard() // ends with the connection at the latest
			return nil, nil, context.Cause(ctx)
		}
	}
	return c.open(ctx, "session", nil, patience)
}
