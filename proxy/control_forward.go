package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/mux"
	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/internal/socks"
	"github.com/pinhop/pinhop/pool"
)

// A forward is one -L, -R or -D that a master carries. Clients that ask for the same one share it. It
// lasts as long as they do, as with plain ssh; after `ssh -O forward`, until it is cancelled.
type forward struct {
	*visit  // of the first who asked, with a context of the forward's own
	spec    mux.Forward
	options peer.Options
	cut     context.CancelFunc // ends the connections that it has accepted

	ready chan struct{} // closed once the next three are set
	port  int           // if the host chose it
	close func()
	err   error

	// These are guarded by master.mu.
	holders map[*control]bool
	kept    bool
	open    int // its connections, and its listener
}

// openForward returns the port, if it was the host's to choose.
func (c *control) openForward(spec mux.Forward) (port int, err error) {
	options, kept := c.consider(), c.line.Control != "" || !c.client.IsSSH()
	if c.refusal != "" && kept {
		return 0, errors.New(c.refusal)
	} else if c.refusal != "" { // it hears of that with its session, and then makes the forward itself
		return 0, nil
	}
	m, key := c.master, c.keyOf(spec)
	if key.Remote && key.Listen.Path == "" && key.Listen.Port == 0 && !kept { // each is a port of its own
		key.Listen.Port = -c.client.PID<<8 - len(c.held)
	}
	m.mu.Lock()
	f, found := m.forwards[key]
	if !found {
		f = c.newForward(key, options)
		m.forwards[key] = f
	}
	if f.kept = f.kept || kept; !kept {
		f.holders[c], c.held = true, append(c.held, f)
	}
	m.mu.Unlock()
	if !found {
		f.start()
	}
	if <-f.ready; f.err != nil {
		f.stop()
		if !kept { // ssh now tries them all itself, and knows what to do about a failure
			c.refusal = f.err.Error()
			c.dropForwards(true)
		}
		return 0, fault.New("pinhop: %v", f.err)
	}
	return f.port, nil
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

func (c *control) newForward(spec mux.Forward, options peer.Options) *forward {
	ctx, cut := context.WithCancel(c.master.ctx)
	own := *c.visit
	own.call = &call{daemon: c.daemon, ctx: ctx, req: c.req, person: c.person}
	return &forward{visit: &own, spec: spec, options: options, cut: cut, ready: make(chan struct{}), holders: map[*control]bool{}, open: 1}
}

func (f *forward) start() {
	defer close(f.ready)
	var stop func()
	if at := f.spec.Listen; f.spec.Remote {
		at.Port = max(at.Port, 0)
		if onWire, special := map[string]string{"": "localhost", "*": ""}[at.Host]; special {
			at.Host = onWire
		}
		if f.port, stop, f.err = f.listen(at.Network(), at.String(), f.inbound, f.lost); at.Port != 0 {
			f.port = 0
		}
	} else {
		stop, f.err = listenLocally(f.ctx, at, f.options, f.outbound)
	}
	f.close = sync.OnceFunc(func() {
		if stop != nil {
			stop()
		}
		f.count(-1)
	})
	context.AfterFunc(f.ctx, f.close)
}

// stop closes the listener. The connections that it has accepted go on.
func (f *forward) stop() {
	f.master.mu.Lock()
	if f.master.forwards[f.spec] == f {
		delete(f.master.forwards, f.spec)
	}
	f.master.mu.Unlock()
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

// lost ends the clients of a forward whose host has gone.
func (f *forward) lost(err error) {
	f.stop()
	f.master.mu.Lock()
	defer f.master.mu.Unlock()
	for c := range f.holders {
		c.cut(err)
	}
}

// dropForwards lets go of the client's own forwards. With abrupt, their connections end too.
func (c *control) dropForwards(abrupt bool) {
	for _, f := range c.held {
		c.master.mu.Lock()
		delete(f.holders, c)
		last := len(f.holders) == 0 && !f.kept
		if last && c.master.forwards[f.spec] == f {
			delete(c.master.forwards, f.spec)
		}
		c.master.mu.Unlock()
		if last && abrupt {
			f.cut()
		}
		if last {
			f.stop()
		}
	}
	c.held = nil
}

func (c *control) cancelForward(spec mux.Forward) error {
	c.master.mu.Lock()
	f := c.master.forwards[c.keyOf(spec)]
	c.master.mu.Unlock()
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
