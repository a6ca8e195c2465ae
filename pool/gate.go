package pool

import (
	"context"
	"sync"
)

// maxStartups is a little under the ten unfinished logins at which sshd, by default, starts to drop.
const maxStartups = 8

// gates holds a gate for each server that someone is logging in to.
type gates struct {
	mu       sync.Mutex
	byServer map[string]*gate
}

// A gate limits the logins in progress at one server, whatever their identities.
type gate struct {
	users int // guarded by gates.mu

	mu     sync.Mutex
	limit  int
	inside int
	left   chan struct{} // closed and replaced whenever someone leaves
}

func (gs *gates) open(server string) *gate {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.byServer == nil {
		gs.byServer = map[string]*gate{}
	}
	if gs.byServer[server] == nil {
		gs.byServer[server] = &gate{limit: maxStartups, left: make(chan struct{})}
	}
	gs.byServer[server].users++
	return gs.byServer[server]
}

func (gs *gates) done(server string) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.byServer[server].users--; gs.byServer[server].users == 0 {
		delete(gs.byServer, server)
	}
}

func (g *gate) enter(ctx context.Context) error {
	for {
		g.mu.Lock()
		if g.inside < g.limit {
			g.inside++
			g.mu.Unlock()
			return nil
		}
		left := g.left
		g.mu.Unlock()
		select {
		case <-left:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// leave lowers the limit, if this login was dropped, to the number that the server was holding.
func (g *gate) leave(dropped bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inside--; dropped {
		g.limit = max(1, min(g.limit, g.inside))
	}
	close(g.left)
	g.left = make(chan struct{})
}
