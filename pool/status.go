package pool

import (
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
)

// Status describes one open connection.
type Status struct {
	ID       int       `json:"id"`
	Via      int       `json:"via,omitempty"` // the ID of the connection that carries this one
	Names    []string  `json:"names"`         // the first few that it has served
	User     string    `json:"user"`
	Address  string    `json:"address"` // the one that answered
	Port     int       `json:"port"`
	HostKey  string    `json:"host_key"` // its SHA256 fingerprint
	Since    time.Time `json:"since"`
	Sessions int       `json:"sessions"` // open now
	Served   int       `json:"served"`   // sessions since the login
	State    string    `json:"state"`    // "in use", "idle" or "retired"
}

// Status lists the open connections, oldest first.
func (p *Pool) Status() []Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := []Status{}
	for _, g := range p.groups {
		for _, c := range g.conns {
			if c.ctx.Err() == nil {
				all = append(all, c.statusLocked())
			}
		}
	}
	slices.SortFunc(all, func(a, b Status) int { return a.ID - b.ID })
	return all
}

func (c *conn) statusLocked() Status {
	s := Status{
		ID: c.number, Names: slices.Clone(c.names), User: c.hop.User, Address: c.peer, Port: c.hop.Port,
		HostKey: ssh.FingerprintSHA256(plainKey(c.hostKey)), Since: c.since, Sessions: c.accepted, Served: c.served, State: "in use",
	}
	if s.Names == nil {
		s.Names = []string{c.hop.Name}
	}
	if c.via != nil {
		s.Via = c.via.number
	}
	if c.retired {
		s.State = "retired"
	} else if c.users == 0 {
		s.State = "idle"
	}
	return s
}

// Empty reports whether the pool has no connection, open or on its way.
func (p *Pool) Empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.groups) == 0
}
