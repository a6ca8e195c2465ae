package proxy

import (
	"errors"
	"fmt"
	"io"

	"github.com/pinhop/pinhop/internal/pump"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/wire"
)

// parkWith ends the input of a lent process that is to be kept. It holds the client's note.
type parkWith []byte

func (parkWith) Error() string { return "the process is to be parked" }

// lend gives the client a process on the host for the length of one task. Every task is resolved
// afresh, and meets a process again only if its route leads to the same connection.
func (c *call) lend(host remote.Host) (status int, err error) {
	if c.req.RunID == "" {
		return 0, errors.New("a process can be lent only to a run")
	}
	key := fmt.Sprintf("%q %q", c.req.RunID, c.req.Key)
	var p *remote.Process
	if c.req.Key != "" {
		p = host.Resume(key)
	}
	if p == nil {
		if p, err = host.Start(c.ctx, remote.Command{Line: string(c.req.Command), Terminal: c.terminal(host.Route)}); err != nil {
			return 0, err
		}
		c.lent.Store(p, c.req.RunID)
		go func(d *daemon) {
			<-p.Ended
			d.lent.Delete(p)
		}(c.daemon)
	}
	_ = c.conn.Send(wire.Message{Lent: &wire.Lent{Note: p.Note}}) // a client that left shows below
	p.Attach(c.conn.Writer(wire.Output), c.conn.Writer(wire.Errors))

	parked := make(chan parkWith, 1)
	go func() { // ends with the input
		var note parkWith
		if err := pump.Copy(p, c.input); errors.As(err, &note) {
			parked <- note
		}
		_, _ = io.Copy(io.Discard, c.input) // or a client that leaves would go unnoticed
	}()
	select {
	case p.Note = <-parked:
		host.Park(p, key)
		return 0, nil
	case <-p.Ended:
		return host.Outcome(p)
	case <-c.ctx.Done():
		p.Close()
		return 0, c.ctx.Err()
	}
}

func (d *daemon) endProcesses(runID string) {
	d.lent.Range(func(p, owner any) bool {
		if owner == runID {
			p.(*remote.Process).Close()
		}
		return true
	})
}
