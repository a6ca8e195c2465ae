package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/pinhop/pinhop/pool"
)

// A Process is a command that can outlast a request: one user after another writes to it and gets its
// output, and between them it is parked. One that prints while it is parked is ended, so that
// nothing meant for one user reaches the next.
type Process struct {
	// Ended is closed once the process has ended and all its output has been passed on.
	Ended <-chan struct{}
	// Note is what its last user left for the next.
	Note []byte

	session *pool.Session
	end     exit // set before Ended is closed
	pump    func()

	mu      sync.Mutex
	streams [2]io.Writer
}

// Start starts cmd's Line. Its output waits for Attach.
func (h Host) Start(ctx context.Context, cmd Command) (*Process, error) {
	session, err := h.session(ctx, cmd)
	if err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	p := &Process{Ended: ended, session: session}
	var draining sync.WaitGroup // all end with the session
	draining.Go(func() { p.end = awaitExit(session.Requests) })
	defer context.AfterFunc(ctx, p.Close)()
	if err := h.start(session, cmd); err != nil {
		p.Close()
		return nil, err
	}
	p.pump = sync.OnceFunc(func() {
		draining.Go(func() { p.pass(0, session) })
		draining.Go(func() { p.pass(1, session.Stderr()) })
		go func() {
			draining.Wait()
			p.Close()
			close(ended)
		}()
	})
	return p, nil
}

func (p *Process) pass(stream int, from io.Reader) {
	for buffer := make([]byte, 2048); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			p.mu.Lock()
			to := p.streams[stream]
			p.mu.Unlock()
			if to == nil {
				err = io.ErrClosedPipe
			} else if _, failed := to.Write(buffer[:n]); failed != nil {
				err = failed
			}
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				p.Close()
			}
			return
		}
		if n == len(buffer) && n < 128<<10 { // most processes print little, and a fleet has many
			buffer = make([]byte, 4*n)
		}
	}
}

// parkedAs adds to a key what else decides where and how a process runs.
func (h Host) parkedAs(key string) string {
	return fmt.Sprintf("%q %q %q", key, Enter(h.Route, ""), h.Route.Session.Env)
}

// Resume returns a process that was parked under key for the same route, or nil.
func (h Host) Resume(key string) *Process {
	p, _ := h.Pool.Resume(h.Route.Target, h.parkedAs(key), h.Asker).(*Process)
	return p
}

// Park sets p aside for Resume.
func (h Host) Park(p *Process, key string) {
	p.Attach(nil, nil)
	p.session.Park(h.parkedAs(key), p)
}

// Outcome returns the exit status of a process that has Ended.
func (h Host) Outcome(p *Process) (int, error) { return h.outcome(p.session, p.end) }

// Attach says where the output goes from now on.
func (p *Process) Attach(stdout, stderr io.Writer) {
	p.mu.Lock()
	p.streams = [2]io.Writer{stdout, stderr}
	p.mu.Unlock()
	p.pump()
}

func (p *Process) Write(data []byte) (int, error) { return p.session.Write(data) }

// Close ends the session. A command that it has started runs on until it next reads or writes.
func (p *Process) Close() { p.session.Close() }
