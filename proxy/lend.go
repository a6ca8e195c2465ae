package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/pump"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/wire"
)

// parkWith ends the input of a lent process that is to be kept. It holds what the client has said.
type parkWith struct {
	note   []byte
	status int
}

func (parkWith) Error() string { return "the process is to be parked" }

// lend gives the client a process on the host for the length of one task. Every task is resolved
// afresh, and meets a process again only if its route leads to the same connection.
func (c *call) lend(host remote.Host) (status int, err error) {
	if c.req.RunID == "" {
		return 0, errors.New("a process can be lent only to a run")
	}
	most, err := c.maxOutput()
	if err != nil {
		return 0, err
	}
	key := fmt.Sprintf("%q %q", c.borrower(), c.req.Key)
	var p *remote.Process
	if c.req.Key != "" {
		p = host.Resume(key)
	}
	if p == nil {
		if p, err = host.Start(c.ctx, remote.Command{Line: string(c.req.Command), Terminal: c.terminal(host.Route)}); err != nil {
			return 0, err
		}
		c.lent.Store(p, c.borrower())
		go func(d *daemon) {
			<-p.Ended
			d.lent.Delete(p)
		}(c.daemon)
	}
	_ = c.conn.Send(wire.Message{Lent: &wire.Lent{Note: p.Note}}) // a client that left shows below
	ctx, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	p.Attach(reporting{fault.LimitOutput(c.conn.Writer(wire.Output), most), stop}, reporting{fault.LimitOutput(c.conn.Writer(wire.Errors), most), stop})

	parked := make(chan parkWith, 1)
	go func() { // ends with the input
		var with parkWith
		if err := pump.Copy(p, c.input); errors.As(err, &with) {
			parked <- with
		}
		_, _ = io.Copy(io.Discard, c.input) // or a client that leaves would go unnoticed
	}()
	select {
	case with := <-parked:
		if p.Note = with.note; len(p.Note) == 0 {
			p.Close()
		} else {
			host.Park(p, key)
		}
		return with.status, nil
	case <-p.Ended:
		if ctx.Err() == nil {
			return host.Outcome(p)
		}
	case <-ctx.Done():
		p.Close()
	}
	return 0, context.Cause(ctx)
}

// reporting is a writer that also reports its errors.
type reporting struct {
	io.Writer
	report func(error)
}

func (r reporting) Write(data []byte) (int, error) {
	n, err := r.Writer.Write(data)
	if err != nil {
		r.report(err)
	}
	return n, err
}

func (c *call) borrower() [2]string { return [2]string{c.req.RunID, c.req.Part} }

func (c *call) endProcesses() {
	c.lent.Range(func(p, owner any) bool {
		if owner == c.borrower() {
			p.(*remote.Process).Close()
		}
		return true
	})
}
