package proxy

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// A master serves one ControlPath. It holds no connection and no route: only which name, user and
// port of which configuration the path stands for. Its life:
//
//	listening ──▶ stopped ──▶ ended     stopped by `ssh -O stop`, by idle_timeout, or for a newer binary;
//	    └────────────────────────┘      ended when its last user has left, or at once by `ssh -O exit`
type master struct {
	*daemon
	path    string
	req     wire.Request // of the ssh that came first, less its environment
	user    string
	program fs.FileInfo // what the block's ProxyCommand started then; may be nil

	ctx    context.Context
	end    context.CancelFunc
	unlink func()

	mu        sync.Mutex
	users     int       // clients at either door, and forwarded connections
	idleSince time.Time // zero while in use, which `ssh -O check` is not
	idleFor   time.Duration
	stopped   bool
	forwards  []*forward
	hops      map[string]*resolver.Hop // the last that it served, by forwarded agent
}

// done is never true while `ssh -O forward` has left a forward, which must stay within reach of `ssh -O cancel`.
func (m *master) done(outdated bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept := slices.ContainsFunc(m.forwards, func(f *forward) bool { return f.holder == nil })
	return !kept && (outdated || m.users == 0 && time.Since(m.idleSince) >= m.idleFor)
}

func (m *master) stop() {
	m.masters.mu.Lock()
	defer m.masters.mu.Unlock()
	m.stopLocked()
}

// stopLocked takes the path away. It needs masters.mu.
func (m *master) stopLocked() {
	if m.masters.at[m.path] != m {
		return
	}
	delete(m.masters.at, m.path)
	m.unlink()
	m.mu.Lock()
	m.stopped = true
	m.users++
	m.mu.Unlock()
	time.AfterFunc(250*time.Millisecond, m.leave) // a client may have connected just before
}

func (m *master) join() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.users++
}

func (m *master) leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users--; m.users == 0 && m.stopped {
		m.end()
	} else if m.users == 0 && m.idleSince.IsZero() {
		m.idleSince = time.Now()
	}
}

func (m *master) served(hop *resolver.Hop) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hops[hop.ForwardAgent], m.idleFor, m.idleSince = hop, hop.Timing.Idle, time.Time{}
}

// exit cuts the master's sessions and forwards, and makes the next client log in afresh.
func (m *master) exit() {
	m.stop()
	m.mu.Lock()
	hops, forwards := slices.Collect(maps.Values(m.hops)), slices.Clone(m.forwards)
	m.mu.Unlock()
	m.end()
	for _, hop := range hops {
		m.pool.Reset(hop)
	}
	for _, f := range forwards {
		f.stop() // so that its port is free by the time that ssh exits
	}
}

// ended says why, to a client that was cut off.
func (m *master) ended() error {
	if m.life.Err() != nil {
		return daemonStopped()
	}
	return fault.Unreachable("`ssh -O exit` ended the sessions with %q", m.req.Name)
}
