// Package remote runs commands and moves files on the host that a route leads to, entering its
// container if it has one. It may import pool, resolver, fault, pump, textfile and words.
package remote

import (
	"cmp"
	"context"
	"io"
	"math"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/pump"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// Host is a route, and the means to take it.
type Host struct {
	Pool  *pool.Pool
	Route *resolver.Route
	Asker pool.Asker
	// Busy says that another session is likely to follow each one at once.
	Busy bool
}

// Command is a line for the login shell. Stdin is not read before the command has started, and may be nil.
type Command struct {
	Line           string
	Terminal       string // the TERM of a terminal to give it, or "" for none
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// MaxOutput limits each stream. The default suits output that is kept in memory.
	MaxOutput int64
}

// Unlimited is the MaxOutput of a command whose output is passed on, and not kept.
const Unlimited = math.MaxInt64

const defaultMaxOutput = 64 << 20

// Run returns a command's exit status. It never sends a command twice. It does not wait for a
// read of Stdin that is under way, nor, once ctx ends, for a write of output.
func (h Host) Run(ctx context.Context, cmd Command) (status int, err error) {
	session, err := h.session(ctx, cmd)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, func() { session.Close() })

	var end exit
	var draining sync.WaitGroup
	draining.Go(func() { end = awaitExit(session.Requests) })
	if err := h.start(session, cmd); err != nil {
		return 0, err
	}

	go func() {
		if cmd.Stdin != nil {
			// A failed write means that the command has stopped reading, which is its right.
			_ = pump.Copy(session, Watched(cmd.Stdin, cancel))
		}
		_ = session.CloseWrite()
	}()
	for _, stream := range []struct {
		to   io.Writer
		from io.Reader
	}{{cmd.Stdout, session}, {cmd.Stderr, session.Stderr()}} {
		draining.Go(func() {
			if err := pump.Copy(fault.LimitOutput(stream.to, cmp.Or(cmd.MaxOutput, defaultMaxOutput)), stream.from); err != nil {
				cancel(err)
			}
		})
	}
	// sshd keeps a closed channel for as long as its process runs, so only ctx ends this wait.
	drained := make(chan struct{})
	go func() {
		draining.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}

	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return h.outcome(session, end)
}

func (h Host) session(ctx context.Context, cmd Command) (*pool.Session, error) {
	if strings.Contains(cmd.Line, "\x00") {
		return nil, fault.New("a command for %q holds a NUL byte", h.Route.Name)
	}
	session, err := h.Pool.Session(ctx, h.Route.Target, h.Asker)
	if err == nil && h.Busy {
		session.ExpectAnother()
	}
	return session, err
}

func (h Host) outcome(session *pool.Session, end exit) (status int, err error) {
	switch {
	case end.signal != "": // as with ssh; it is how a session ends when its host shuts down
		return 0, fault.Unreachable("the command on %q was ended by the signal %s", h.Route.Name, end.signal)
	case !end.told:
		return 0, session.Lost()
	default:
		return end.status, nil
	}
}

func (h Host) start(session *pool.Session, cmd Command) error {
	// The server may decline any of these, and ssh would carry on too. A lost connection shows below.
	offer := func(request string, payload []byte) { _, _ = session.SendRequest(request, false, payload) }
	if session.ForwardsAgent {
		offer("auth-agent-req@openssh.com", nil)
	}
	if cmd.Terminal != "" {
		offer("pty-req", ssh.Marshal(struct {
			Term                         string
			Columns, Rows, Width, Height uint32
			Modes                        string
		}{Term: cmd.Terminal, Modes: "\x00"}))
	}
	for _, entry := range h.Route.Session.Env {
		name, text, _ := strings.Cut(entry, "=")
		offer("env", ssh.Marshal(struct{ Name, Value string }{name, text}))
	}
	accepted, err := session.SendRequest("exec", true, ssh.Marshal(struct{ Line string }{Enter(h.Route, cmd.Line)}))
	if err != nil {
		return session.Lost()
	}
	if !accepted {
		return fault.Unreachable("the server of %q refuses to run commands", h.Route.Name)
	}
	return nil
}

type exit struct {
	told   bool
	status int
	signal string
}

// awaitExit drains a session's requests until it is closed.
func awaitExit(requests <-chan *ssh.Request) (end exit) {
	for request := range requests {
		var status struct{ Status uint32 }
		var signal struct {
			Name string
			Rest []byte `ssh:"rest"`
		}
		switch {
		case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &status) == nil:
			end.told, end.status = true, int(status.Status)
		case request.Type == "exit-signal" && ssh.Unmarshal(request.Payload, &signal) == nil:
			end.signal = signal.Name
		}
		_ = request.Reply(false, nil) // sends nothing unless a reply is wanted
	}
	return end
}

// Watched returns a reader that also reports its errors, so that input that broke off is not taken
// for complete.
func Watched(in io.Reader, report func(error)) io.Reader { return failing{in, report} }

type failing struct {
	io.Reader
	report func(error)
}

func (f failing) Read(data []byte) (int, error) {
	n, err := f.Reader.Read(data)
	if err != nil && err != io.EOF {
		f.report(err)
	}
	return n, err
}
