package pool

import (
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/resolver"
)

// Use is one hop of the way that a request took.
type Use struct {
	Hop     *resolver.Hop
	Address string // the one that answered
	// Connection and HostKey are the ID and HostKey of a [Status]. They are zero for the far end of a tunnel.
	Connection int
	HostKey    string
	// Reused is false the first time that anyone is told of a connection.
	Reused bool
}

// tell says that a request for hop has been given c.
func (p *Pool) tell(who Asker, hop *resolver.Hop, c *conn, beyond ...Use) {
	if who.Used != nil {
		who.Used(wayOf(hop, c, beyond), true)
	}
}

func wayOf(hop *resolver.Hop, c *conn, way []Use) []Use {
	for ; c != nil && hop != nil; c, hop = c.via, hop.Via {
		way = append(way, Use{hop, c.peer, c.number, ssh.FingerprintSHA256(plainKey(c.hostKey)), c.told.Swap(true)})
	}
	slices.Reverse(way)
	return way
}

// fail returns the error for a request for hop, and tells of the logins that were made on its way in vain.
func (p *Pool) fail(who Asker, hop *resolver.Hop, err error) error {
	for at := hop; at != nil && who.Used != nil; at = at.Via {
		id, _ := p.identify(at)
		var untold *conn
		p.mu.Lock()
		if g := p.groups[id]; g != nil {
			if i := slices.IndexFunc(g.conns, func(c *conn) bool { return !c.told.Load() }); i >= 0 {
				untold = g.conns[i]
			}
		}
		p.mu.Unlock()
		if untold != nil {
			who.Used(wayOf(at, untold, nil), false)
			break
		}
	}
	return explain(err, hop)
}
