package pool

import (
	"maps"
	"time"
)

// runPatience is how long a run that has gone quiet, and may have been killed, keeps a connection.
const runPatience = time.Hour

// keepForLocked has a run keep each connection on the way to c that cost a person's attention, so that
// a pause in the run does not cost it again.
func (c *conn) keepForLocked(run string) {
	for ; c != nil && run != ""; c = c.via {
		if c.attended {
			c.runs[run] = time.Now().Add(runPatience)
		}
	}
}

// patienceLocked returns how long the connection may be idle.
func (c *conn) patienceLocked() time.Duration {
	patience, now := c.idleFor, time.Now()
	maps.DeleteFunc(c.runs, func(_ string, until time.Time) bool { return now.After(until) })
	for _, until := range c.runs {
		patience = max(patience, until.Sub(now))
	}
	return patience
}

// EndRun says that no more requests will have this [Asker.Run], so that nothing is kept open for it.
func (p *Pool) EndRun(run string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, g := range p.groups {
		for _, c := range g.conns {
			_, kept := c.runs[run]
			if delete(c.runs, run); kept && c.idleTimer != nil {
				p.wakeLocked(c)
				p.restLocked(c, c.patienceLocked())
			}
		}
	}
}
