// Package pool turns a route into a verified connection: jumps, login, host keys, pins, limits and
// eviction. It may import resolver.
//
// Requests with equal identities form a group, and share its connections. A connection's life:
//
//	dialling ──▶ in use ◀──▶ idle ──▶ closed     after idle_timeout, or when too many are idle
//	                └──▶ retired ──▶ closed      after a reset, once its last user has left
//
// Any connection is closed at once when its server stops answering keepalives.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pinhop/pinhop/internal/descriptors"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/resolver"
)

const (
	maxConnsPerGroup = 32   // past this, sessions queue
	maxIdleConns     = 2048 // past this, the longest idle are closed early
	// growthPause is how long sessions queue after a server turned down a further connection.
	growthPause = 5 * time.Second
)

// A Pool holds connections for any number of projects. It is safe for concurrent use.
type Pool struct {
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	keys         *keyring
	knownHosts   *stamp.Cache[*knownHostsFile]
	knownIndexes *lru.Cache[string, *knownIndex]
	pins         pinFiles
	gates        gates
	principals   *stamp.Cache[string]
	bySSH        *lru.Cache[identity, struct{}] // those whose logins take the system's ssh

	maxIdle, maxParked int
	spareLife          time.Duration

	mu         sync.Mutex
	groups     map[identity]*group
	idle       *simplelru.LRU[*conn, struct{}]
	logins     int            // numbers the connections
	parked     int            // the sessions that each may be all that keeps a descriptor open
	reached    map[server]int // how many connections and dials each has
	rejections rejections
	unclaimed  map[server]*dial // logins ahead, until their server has a session
}

// Asker is the person on whose behalf a request is made. Any function may be nil.
type Asker struct {
	// Ask puts a question, and returns ErrCannotAsk if there is no terminal to put it on.
	Ask  func(ctx context.Context, question string, secret bool) (string, error)
	Warn func(message string)
	// Used is told the way that a request took, jump hosts first, before anything is sent on it. For a
	// request that did not arrive, it is told only of logins that were made for it.
	Used func(way []Use, arrived bool)
	// Run is equal for the requests of one run, and empty for a request that stands alone. Until
	// [Pool.EndRun], a run keeps open the logins that needed a person. It also has rejections of its own.
	Run string
}

// ErrCannotAsk says that nobody is there to answer a question.
var ErrCannotAsk = errors.New("there is no terminal or SSH_ASKPASS to ask on")

var errClosed = errors.New("the daemon is stopping")

func (a Asker) warn(message string) {
	if a.Warn != nil {
		a.Warn(message)
	}
}

// group is guarded by Pool.mu.
type group struct {
	id      identity
	conns   []*conn
	parked  []*Session // the longest idle first
	dial    *dial      // at most one at a time, so that a burst does not open more than it needs
	paused  time.Time
	changed chan struct{} // closed and replaced whenever waiting may no longer be needed
}

// New returns an empty pool. Close it to end its goroutines.
func New() *Pool {
	p := &Pool{groups: map[identity]*group{}, keys: newKeyring(), spareLife: spareLife, knownHosts: stamp.NewCache[*knownHostsFile](64)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.idle, _ = simplelru.NewLRU[*conn, struct{}](maxIdleConns+1, nil) // fails only for a size below one
	p.maxIdle, p.maxParked = min(maxIdleConns, descriptors.ForIdling()), 2*descriptors.ForIdling()
	p.bySSH, _ = lru.New[identity, struct{}](maxIdleConns)
	p.knownIndexes, _ = lru.New[string, *knownIndex](64)
	p.unclaimed, p.reached = map[server]*dial{}, map[server]int{}
	p.principals, p.rejections = stamp.NewCache[string](16), rejections{}
	return p
}

// Close cuts every connection and waits until all of the pool's goroutines have ended.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.running.Wait()
}

// Reset makes the next request for hop log in afresh, even after a rejection. Open sessions and jump
// hosts are not cut.
func (p *Pool) Reset(hop *resolver.Hop) {
	id, _ := p.identify(hop)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rejections.drop(serverOf(hop), func(login rejectedLogin, _ *rejection) bool { return login.id == id })
	if g := p.groups[id]; g != nil {
		for _, c := range g.conns {
			p.retireLocked(c)
		}
	}
}

// acquire returns a connection whose host key is right for hop, held until release. With session,
// it also reserves one of the connection's session slots, waiting for one if it must.
func (p *Pool) acquire(ctx context.Context, hop *resolver.Hop, who Asker, session bool) (*conn, error) {
	id, credentials := p.identify(hop)
	for deaths := 0; deaths < 3; {
		c, d, changed, err := p.takeOrDial(id, hop, credentials, who.Run, session, isAhead(ctx))
		if err != nil {
			return nil, err
		}
		if c != nil {
			if !p.stillKnown(c, hop) {
				p.retire(c)
				p.release(c, session)
				deaths++
				continue
			}
			if err := p.pins.checkAndRecord(hop, c.hostKey, c.peer, who); err != nil {
				p.release(c, session)
				return nil, err
			}
			return c, nil
		}

		leave := d.join(ctx, who)
		select {
		case <-changed:
			leave()
		case <-ctx.Done():
			leave()
			return nil, ctx.Err()
		}
		dead, err := p.outcome(d, hop)
		if err != nil {
			return nil, err
		} else if dead {
			deaths++
		}
	}
	return nil, failed(stepConnect, hop, "the server closes each connection right after the login")
}

// takeOrDial holds and returns a connection if one has room. Otherwise it returns the dial under
// way, if any, and a channel that is closed when it is worth looking again.
func (p *Pool) takeOrDial(id identity, hop *resolver.Hop, creds *credentials, run string, session, ahead bool) (*conn, *dial, <-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, nil, nil, errClosed
	}
	g := p.groupLocked(id)
	usable := g.usable(hop)
	for _, c := range usable {
		if !session || c.sessions < c.limit {
			p.holdLocked(c, hop, session)
			if c.keepForLocked(run); session {
				p.workedLocked(hop, id)
			}
			return c, nil, nil, nil
		}
	}
	if ahead { // which logs in to no jump host
		p.dropIfEmptyLocked(g)
		return nil, nil, nil, errNotAhead
	}
	rejected := p.rejections.standing(hop, id, run)
	if rejected != nil && len(usable) == 0 {
		if g.dial == nil {
			p.changedLocked(g) // which drops a group that was made for nothing
		}
		return nil, nil, nil, rejected
	}
	// A run would rather queue than have a person log in again.
	mayGrow := len(usable) < maxConnsPerGroup && time.Since(g.paused) > growthPause &&
		(run == "" || !slices.ContainsFunc(usable, func(c *conn) bool { return c.attended }))
	if g.dial == nil && rejected == nil && (len(usable) == 0 || mayGrow) {
		g.dial = p.startDial(g, hop, creds)
		p.reachLocked(hop, 1)
	}
	if g.dial == nil && len(g.parked) > 0 {
		p.evictLocked(g.parked[0])
	}
	return nil, g.dial, g.changed, nil
}

// usable leaves out a login for which a password was typed, unless hop could have had it typed too.
func (g *group) usable(hop *resolver.Hop) []*conn {
	return slices.DeleteFunc(slices.Clone(g.conns), func(c *conn) bool {
		return c.retired || c.typed && !hop.Login.AskPassword
	})
}

// outcome says what the dial that a request waited for means to that request.
func (p *Pool) outcome(d *dial, hop *resolver.Hop) (dead bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var f *failure
	switch {
	case d == nil, d.ahead:
		return false, nil
	case d.err == nil:
		return d.conn != nil && d.conn.ctx.Err() != nil, nil
	case len(d.group.usable(hop)) > 0: // it was one connection too many: queue for the others
		return false, nil
	case d.hop != hop && (errors.As(d.err, &f) && f.personal || d.hop.Login.AskPassword != hop.Login.AskPassword):
		return false, nil
	}
	return false, d.err
}

func (p *Pool) changedLocked(g *group) {
	close(g.changed)
	g.changed = make(chan struct{})
	if g.empty() && p.groups[g.id] == g {
		delete(p.groups, g.id)
	}
}

func (p *Pool) dropIfEmptyLocked(g *group) {
	if g.empty() {
		p.changedLocked(g)
	}
}

func (g *group) empty() bool { return len(g.conns) == 0 && g.dial == nil }

func (p *Pool) groupLocked(id identity) *group {
	if p.groups[id] == nil {
		p.groups[id] = &group{id: id, changed: make(chan struct{})}
	}
	return p.groups[id]
}
