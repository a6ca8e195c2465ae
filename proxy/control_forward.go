package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/mux"
	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/internal/socks"
	"github.com/pinhop/pinhop/pool"
)

// A forward is one -L, -R or -D that a master carries. It lasts as long as its client does, as with plain
// ssh; after `ssh -O forward`, until it is cancelled.
type forward struct {
	*visit  // of its client, with a context of the forward's own
	spec    mux.Forward
	options peer.Options
	holder  *control           // nil after `ssh -O forward`
	cut     context.CancelFunc // ends the connections that it has accepted

	ready chan struct{} // closed once the next two are set
	port  int           // if the host chose it
	close func()

	open int // its connections, and its listener; guarded by master.mu
}

// openForward returns the port, if it was the host's to choose.
func (c *control) openForward(spec mux.Forward) (port int, err error) {
	options, kept := c.consider(), c.line.Control != "" || !c.client.IsSSH()
	if c.refusal != "" && kept {
		return 0, errors.New(c.refusal)
	} else if c.refusal != "" { // it hears of that with its session, and then makes the forward itself
		return 0, nil
	}
	spec = c.keyOf(spec)
	if f := c.master.forwardFor(spec); kept && f != nil && f.holder == nil {
		return f.port, nil
	}
	ctx, cut := context.WithCancel(c.master.ctx)
	own := *c.visit
	own.call = &call{daemon: c.daemon, ctx: ctx, req: c.req, person: c.person, sshFlags: c.sshFlags}
	f := &forward{visit: &own, spec: spec, options: options, cut: cut, ready: make(chan struct{}), open: 1}
	if !kept {
		f.holder, c.held = c, append(c.held, f)
	}
	if err := f.start(); err != nil {
		if cut(); !kept { // ssh now tries them all itself, and knows what to do about a failure
			c.refusal = "pinhop leaves the forwards to ssh, which now connects by itself"
			c.dropForwards(true)
		}
		return 0, fault.New("pinhop: %v", err)
	}
	return f.port, nil
}

// forwardFor returns the oldest that was asked for in these words, or nil.
func (m *master) forwardFor(spec mux.Forward) *forward {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.forwards, func(f *forward) bool { return f.spec == spec }); i >= 0 {
		return m.forwards[i]
	}
	return nil
}

// keyOf makes the local sockets of a forward absolute.
func (c *control) keyOf(spec mux.Forward) mux.Forward {
	if spec.Remote {
		spec.To.Path = c.client.Absolute(spec.To.Path)
	} else {
		spec.Listen.Path = c.client.Absolute(spec.Listen.Path)
	}
	return spec
}

func (f *forward) start() (err error) {
	defer close(f.ready)
	var stop func()
	if at := f.spec.Listen; f.spec.Remote {
		switch at.Host { // to a server, no host means all
		case "":
			at.Host = "localhost"
		case "*":
			at.Host = ""
		}
		if f.port, stop, err = f.listen(at.Network(), at.String(), f.inbound, f.lost); at.Port != 0 {
			f.port = 0
		}
	} else {
		stop, err = f.listenLocally(f.ctx, at, f.options, f.outbound)
	}
	if err != nil {
		f.close = func() {}
		return err
	}
	m := f.master
	f.close = sync.OnceFunc(func() {
		m.mu.Lock()
		m.forwards = slices.DeleteFunc(m.forwards, func(other *forward) bool { return other == f })
		m.mu.Unlock()
		stop()
		f.count(-1)
	})
	m.mu.Lock()
	m.forwards = append(m.forwards, f)
	m.mu.Unlock()
	context.AfterFunc(f.ctx, f.close)
	return nil
}

// stop closes the listener. The connections that it has accepted go on.
func (f *forward) stop() {
	<-f.ready
	f.close()
}

// count frees the forward's context once nothing of it is open.
func (f *forward) count(change int) {
	f.master.mu.Lock()
	defer f.master.mu.Unlock()
	if f.open += change; f.open == 0 {
		f.cut()
	}
}

// lost ends the client of a forward whose host has gone.
func (f *forward) lost(err error) {
	if f.stop(); f.holder != nil {
		f.holder.cut(err)
	}
}

// dropForwards ends the client's own forwards. With abrupt, their connections end too.
func (c *control) dropForwards(abrupt bool) {
	for _, f := range c.held {
		if abrupt {
			f.cut()
		}
		f.stop()
	}
	c.held = nil
}

func (c *control) cancelForward(spec mux.Forward) error {
	f := c.master.forwardFor(c.keyOf(spec))
	if f == nil {
		return fault.New("pinhop carries no such forward for %q", c.req.Name)
	}
	f.stop()
	return nil
}

// connection serves one that was accepted on either side. Reach is given its destination.
func (f *forward) connection(from io.ReadWriteCloser, reach func(network, address string, made func() bool) error) {
	f.master.join()
	defer f.master.leave()
	f.count(1)
	defer f.count(-1)
	network, address, answer := f.spec.To.Network(), f.spec.To.String(), func(bool) error { return nil }
	if f.spec.Dynamic {
		ctx, cancel := context.WithTimeout(f.ctx, requestPatience)
		defer cancel()
		inTime := context.AfterFunc(ctx, func() { from.Close() })
		request, err := socks.Read(from)
		if !inTime() || err != nil {
			return
		}
		address, answer = request.Address, func(made bool) error { return request.Answer(from, made) }
	}
	if err := reach(network, address, func() bool { return answer(true) == nil }); err != nil && f.ctx.Err() == nil {
		f.warn(err.Error())
		_ = answer(false) // it is closed anyway
	}
}

func (f *forward) outbound(near pool.Stream) {
	f.connection(near, func(network, address string, made func() bool) error {
		return f.dial(f.ctx, network, address, func(far pool.Stream) {
			if made() {
				splice(f.ctx, near, far)
			}
		})
	})
}

func (f *forward) inbound(far pool.Stream, _ string) {
	f.connection(far, func(network, address string, made func() bool) error {
		if f.spec.Dynamic && !f.options.PermitsRemoteOpen(address) {
			return fault.New("PermitRemoteOpen does not let %q reach %q", f.req.Name, address)
		}
		near, err := (&net.Dialer{Timeout: time.Minute}).DialContext(f.ctx, network, address)
		if err != nil {
			return fault.New("a forward from %q failed: %s", f.req.Name, fault.Printable(err.Error()))
		}
		defer near.Close()
		if made() {
			splice(f.ctx, near.(pool.Stream), far)
		}
		return nil
	})
}
