package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/resolver"
)

// A Session is a session channel on which nothing has been started. Its owner must drain
// Requests, since a full queue stalls the whole connection, and must Close it.
type Session struct {
	ssh.Channel
	Requests <-chan *ssh.Request
	// ForwardsAgent says whether the session may ask for agent forwarding.
	ForwardsAgent bool

	name    string
	pool    *Pool
	conn    *conn
	release func()

	// These are guarded by Pool.mu.
	parking *parking
	closed  bool
}

// Close ends the session and frees its slot.
func (s *Session) Close() error {
	s.pool.mu.Lock()
	s.closed = true
	s.unparkLocked()
	s.pool.mu.Unlock()
	defer s.release()
	return s.Channel.Close()
}

// Lost returns the error for a session that ended without saying how its command did.
func (s *Session) Lost() error {
	select { // the channels of a dead connection end a moment before the connection says so
	case <-s.conn.ctx.Done():
	case <-time.After(100 * time.Millisecond):
	}
	return s.conn.withCauses(fault.Unreachable("lost %q (%s) in mid-session", s.name, s.conn.hop).
		WithHint("the command may or may not have finished; pinhop does not run it again"))
}

// withCauses adds to err why c ended, and why those on its way did.
func (c *conn) withCauses(err *fault.Error) error {
	for ; c != nil; c = c.via {
		if cause := c.whyEnded(); cause != nil && !errors.Is(cause, errIdle) {
			err = err.WithDetail("the connection to %q ended: %v", c.hop.Name, cause)
		}
	}
	return err
}

// Login makes sure that there is a verified connection to hop, and keeps it open until release is called.
func (p *Pool) Login(ctx context.Context, hop *resolver.Hop, who Asker) (release func(), err error) {
	c, err := p.acquire(ctx, hop, who, false)
	if err != nil {
		return nil, p.fail(who, hop, err)
	}
	p.tell(who, hop, c)
	return sync.OnceFunc(func() { p.release(c, false) }), nil
}

// Session opens a session on hop. When the server is at its MaxSessions, it opens another
// connection or waits for a slot. Ctx limits only the wait, not the session's life.
func (p *Pool) Session(ctx context.Context, hop *resolver.Hop, who Asker) (*Session, error) {
	for strikes, losses := 0, 0; ; {
		c, err := p.acquire(ctx, hop, who, true)
		if err != nil {
			return nil, p.fail(who, hop, err)
		}
		channel, requests, err := p.openSession(ctx, c, hop.Timing.Connect)
		if err == nil {
			p.tell(who, hop, c)
			s := &Session{Channel: channel, Requests: requests, name: hop.Name, pool: p, conn: c, release: p.granted(c)}
			if s.ForwardsAgent = hop.ForwardAgent != "" && !c.guarded; s.ForwardsAgent {
				free, takeBack := s.release, p.lendAgent(c)
				s.release = sync.OnceFunc(func() {
					takeBack()
					free()
				})
			}
			return s, nil
		}

		// No command was sent, so each of these may be tried again.
		var refusal *ssh.OpenChannelError
		switch {
		case ctx.Err() != nil:
		case errors.As(err, &refusal):
			if err = nil; !p.learnLimit(c, &strikes) {
				err = failed(stepSession, hop, "the server refuses to open a session: %s", refusal.Message).
					withHint("see MaxSessions in its sshd_config")
			}
		default: // the kept connection had died
			p.retire(c)
			if losses++; losses < 2 || losses < 4 && !errors.Is(err, errTimeout) {
				err = nil
			} else {
				err = failed(stepSession, hop, "the server does not answer: %v", err)
			}
		}
		p.release(c, true)
		if err != nil {
			return nil, p.fail(who, hop, err)
		}
		sleep(ctx, time.Duration(strikes*strikes)*5*time.Millisecond)
	}
}

// granted counts a session that the server opened, and returns the function that frees its slot.
func (p *Pool) granted(c *conn) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.accepted++
	c.served++
	c.proven = max(c.proven, c.accepted)
	return sync.OnceFunc(func() {
		p.mu.Lock()
		c.accepted--
		p.mu.Unlock()
		p.release(c, true)
	})
}

// learnLimit takes note that the server refused a session, and reports whether to try again.
//
// A refusal below what the connection has carried before is usually a slot that the server has not
// yet freed, and earns a strike and a short wait. If it lasts, the slot belongs to a process that
// outlived its channel.
func (p *Pool) learnLimit(c *conn, strikes *int) (again bool) {
	const maxStrikes = 4
	p.mu.Lock()
	defer p.mu.Unlock()
	others := c.sessions - 1
	switch {
	case others > 0 && others >= c.proven:
		c.limit = min(c.limit, others)
	case *strikes < maxStrikes:
		*strikes++
		c.limit = min(c.limit, max(1, c.proven))
	case others > 0:
		*strikes, c.limit, c.proven = 0, others, others
	default:
		*strikes = 0
		if c.served > 0 || !c.attended { // a bastion that gives no sessions may still carry jumps
			p.retireLocked(c)
		}
		return c.served > 0
	}
	return true
}
