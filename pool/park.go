package pool

import (
	"slices"
	"time"

	"github.com/pinhop/pinhop/resolver"
)

// doubtAfter is how long a parked session is taken to be alive without asking its server. What is
// sent to a dead one cannot be sent again.
const doubtAfter = 2 * time.Second

// parking is guarded by Pool.mu.
type parking struct {
	key   string
	owner any
	since time.Time
	timer *time.Timer
}

// Park sets aside a session whose process waits for more work, until Resume asks for its key. The pool
// closes it when another request needs its slot, when its connection is reset, or after idle_timeout; and
// at once if descriptors would run short.
func (s *Session) Park(key string, owner any) {
	p, c := s.pool, s.conn
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.closed {
		return
	}
	s.parking = &parking{key, owner, time.Now(), time.AfterFunc(max(c.idleFor, time.Second), func() { p.evict(s) })}
	c.group.parked = append(c.group.parked, s)
	if c.hasDescriptor() {
		p.parked++
	}
	if c.retired || c.hasDescriptor() && p.parked > p.maxParked {
		p.evictLocked(s)
	}
	p.changedLocked(c.group)
}

// Resume returns the owner of a session that was parked under key on a connection that hop may use, or
// nil. The host's key is checked as for a new session.
func (p *Pool) Resume(hop *resolver.Hop, key string, who Asker) (owner any) {
	id, _ := p.identify(hop)
	for {
		s, parked := p.unpark(id, hop, key)
		if s == nil {
			return nil
		}
		c := s.conn
		if !p.stillKnown(c, hop) || time.Since(parked.since) > doubtAfter && !c.answers(hop.Timing.Connect) {
			p.retire(c)
		} else if p.pins.checkAndRecord(hop, c.hostKey, c.peer, who) == nil {
			s.name = hop.Name
			p.tell(who, hop, c)
			return parked.owner
		}
		s.Close() // a new session meets the same trouble, and explains it
	}
}

func (p *Pool) unpark(id identity, hop *resolver.Hop, key string) (*Session, *parking) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if g := p.groups[id]; g != nil {
		usable := g.usable(hop)
		for _, s := range slices.Backward(g.parked) {
			if parked := s.parking; parked.key == key && slices.Contains(usable, s.conn) {
				s.unparkLocked()
				p.workedLocked(hop, id)
				return s, parked
			}
		}
	}
	return nil, nil
}

func (s *Session) unparkLocked() {
	if g := s.conn.group; s.parking != nil {
		if s.parking.timer.Stop(); s.conn.hasDescriptor() {
			s.pool.parked--
		}
		s.parking, g.parked = nil, slices.DeleteFunc(g.parked, func(other *Session) bool { return other == s })
	}
}

// hasDescriptor is false for a connection that is only a channel of its jump host's.
func (c *conn) hasDescriptor() bool { return c.via == nil || c.master != nil }

func (p *Pool) evict(s *Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evictLocked(s)
}

// evictLocked closes a session if it is still parked.
func (p *Pool) evictLocked(s *Session) {
	if s.parking != nil {
		s.unparkLocked()
		go s.Close() // ends with the connection at the latest
	}
}
