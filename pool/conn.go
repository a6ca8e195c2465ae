package pool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/resolver"
)

// conn is one login to one server.
type conn struct {
	client  *ssh.Client
	socket  *watchedConn  // that client reads
	hop     *resolver.Hop // of the request that opened it
	via     *conn         // held for as long as this one lives
	peer    string        // the address that answered
	hostKey ssh.PublicKey
	typed   bool // a person typed a password or a code for it
	// attended is set if a person answered the server or touched a security key, as they would have to again.
	attended bool
	// guarded is set when known_hosts has another key for the host and the policy let that pass.
	// As in OpenSSH, such a host gets no password and no agent.
	guarded bool
	// master is set if the system's ssh holds the connection, and principal if it had a Kerberos ticket for it.
	master    *master
	principal string
	since     time.Time
	told      atomic.Bool // to an Asker's Used

	agent     agentLoan
	listeners listeners

	ctx   context.Context // its cause says why the connection ended
	close context.CancelCauseFunc

	// The rest is guarded by Pool.mu.
	group     *group
	number    int
	names     []string // the first few that it has served
	known     verdict  // of known_hosts, when last consulted
	users     int      // sessions, tunnels and connections that go through it
	sessions  int      // slots reserved
	accepted  int      // slots that the server has granted
	proven    int      // the most that it granted at once
	limit     int      // what its MaxSessions appears to be
	served    int
	retired   bool
	idleFor   time.Duration
	idleTimer *time.Timer
	runs      map[string]time.Time // that keep it open, and until when

	spare        *spare
	refusedSpare bool
}

var (
	errIdle    = errors.New("it was idle")
	errRetired = errors.New("it was reset")
	errTimeout = errors.New("timed out")
)

// adoptLocked makes a new connection available to its group.
func (p *Pool) adoptLocked(g *group, c *conn) {
	p.logins++
	c.group, c.number, c.limit, c.since = g, p.logins, math.MaxInt, time.Now()
	c.runs = map[string]time.Time{}
	c.ctx, c.close = context.WithCancelCause(p.ctx)
	g.conns = append(g.conns, c)
	p.reachLocked(c.hop, 1)
	p.restLocked(c, max(c.hop.Timing.Idle, time.Second)) // long enough for those who wait to take it

	p.running.Go(func() {
		_ = c.client.Wait() // EOF, or what Close below caused
		c.close(c.whyClosed())
	})
	p.running.Go(func() {
		c.keepAlive()
		p.mu.Lock()
		c.retired = true
		p.wakeLocked(c)
		g.conns = slices.DeleteFunc(g.conns, func(other *conn) bool { return other == c })
		p.reachLocked(c.hop, -1)
		p.changedLocked(g)
		p.mu.Unlock()
		c.client.Close()
		if c.via != nil {
			p.release(c.via, false)
		}
	})
}

// whyEnded returns nil while c lives. Its socket knows first: a connection that goes through c may end before c.ctx does.
func (c *conn) whyEnded() error {
	silent := c.socket.ended() != nil
	if cause := context.Cause(c.ctx); cause != nil || !silent {
		return cause
	}
	return c.whyClosed()
}

func (c *conn) whyClosed() error {
	if c.master != nil {
		return c.master.whyClosed()
	}
	return errors.New("the other side closed it")
}

// keepAlive returns when the connection has ended, or has been found dead.
func (c *conn) keepAlive() {
	if c.master != nil { // which sends its own
		<-c.ctx.Done()
		return
	}
	timing := c.hop.Timing
	ticker := time.NewTicker(timing.Alive)
	defer ticker.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
			if patience := timing.Alive * time.Duration(timing.AliveCount); !c.answers(patience) {
				c.close(fmt.Errorf("%s did not answer keepalives for %v", c.hop, patience))
			}
		}
	}
}

// answers reports whether the server replies to a request in time.
func (c *conn) answers(patience time.Duration) bool {
	reply := make(chan error, 1)
	go func() { // ends with the connection at the latest
		_, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil)
		reply <- err
	}()
	select {
	case err := <-reply:
		if err != nil {
			c.close(c.whyClosed())
		}
		return err == nil
	case <-time.After(patience):
	case <-c.ctx.Done():
	}
	return false
}

// open opens a channel. The library sets no limit on the wait, and cannot be interrupted.
func (c *conn) open(ctx context.Context, kind string, data []byte, patience time.Duration) (ssh.Channel, <-chan *ssh.Request, error) {
	type result struct {
		channel  ssh.Channel
		requests <-chan *ssh.Request
		err      error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errTimeout)
	defer cancel()
	opened := make(chan result)
	go func() { // ends with the connection at the latest
		channel, requests, err := c.client.OpenChannel(kind, data)
		select {
		case opened <- result{channel, requests, err}:
		case <-ctx.Done():
			if err == nil {
				channel.Close()
				ssh.DiscardRequests(requests)
			}
		}
	}()
	select {
	case r := <-opened:
		return r.channel, r.requests, r.err
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
}

func (p *Pool) holdLocked(c *conn, hop *resolver.Hop, session bool) {
	const namesKept = 8
	p.wakeLocked(c)
	c.users++
	if session {
		c.sessions++
	}
	c.idleFor = hop.Timing.Idle
	if len(c.names) < namesKept && !slices.Contains(c.names, hop.Name) {
		c.names = append(c.names, hop.Name)
	}
}

func (p *Pool) release(c *conn, session bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if session {
		c.sessions--
		p.changedLocked(c.group)
	}
	if c.users--; c.users > 0 {
		return
	}
	if c.retired {
		c.close(errRetired)
	} else {
		p.restLocked(c, c.patienceLocked())
	}
}

// restLocked starts the clock on a connection that nobody uses.
func (p *Pool) restLocked(c *conn, patience time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(patience, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if c.idleTimer == timer {
			c.retired = true
			c.close(errIdle)
		}
	})
	c.idleTimer = timer
	if p.idle.Add(c, struct{}{}); p.idle.Len() > p.maxIdle {
		oldest, _, _ := p.idle.RemoveOldest()
		p.retireLocked(oldest)
	}
}

func (p *Pool) wakeLocked(c *conn) {
	if c.idleTimer != nil {
		c.idleTimer.Stop()
		c.idleTimer = nil
		p.idle.Remove(c)
	}
}

// retire takes a connection out of use without cutting those who are on it.
func (p *Pool) retire(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retireLocked(c)
}

func (p *Pool) retireLocked(c *conn) {
	if c.retired = true; c.users == 0 {
		c.close(errRetired)
	}
	for _, s := range slices.Clone(c.group.parked) {
		if s.conn == c {
			p.evictLocked(s)
		}
	}
	p.changedLocked(c.group)
}
