package proxy

import (
	"context"
	"errors"
	"io"

	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// Task is work for one host, within a run that holds its own inventory.
type Task struct {
	// RunID is secret, and equal for the tasks that may share processes.
	RunID string
	// Name and DelegatedBy are as in Command.
	Name, DelegatedBy string
	Inventory         resolver.Inventory
	// Title and Source are the task's name and place, for the ledger. They must hold nothing secret.
	Title, Source string
	// Tally, if it and Title are set, is told what each request came to.
	Tally func(Tally)
}

// Tally is what one request came to. Host and HostKey, a fingerprint, are empty unless one was reached.
type Tally struct {
	Host, HostKey string
	Logins        int
	Refused       bool
}

func (t Task) streams() streams { return streams{inventory: t.Inventory, tally: t.Tally} }

func (t Task) request(op wire.Op) wire.Request {
	return wire.Request{Op: op, RunID: t.RunID, Name: t.Name, DelegatedBy: t.DelegatedBy, Task: t.Title, Source: t.Source}
}

// Reset makes the next task for this one's route log in afresh.
func (c *Client) Reset(ctx context.Context, t Task) error {
	_, err := c.request(ctx, t.request(wire.Reset), t.streams())
	return err
}

// Hold logs in by a task's route, and returns a ticket by which another process can take that route until release is called.
func (c *Client) Hold(ctx context.Context, t Task) (ticket string, release func(), err error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return "", nil, err
	}
	m, err := c.converse(ctx, conn, t.request(wire.Hold), t.streams())
	if err != nil {
		conn.Socket.Close()
		return "", nil, err
	}
	return m.Result.Ticket, func() { conn.Socket.Close() }, nil
}

// Leave ends the processes that a run has parked. It starts no daemon.
func (c *Client) Leave(ctx context.Context, runID string) error {
	socket, err := Socket(c.Caller)
	if err != nil {
		return err
	}
	conn, _, err := greeted(ctx, socket)
	if errors.Is(err, errNoDaemon) {
		return nil
	} else if err != nil {
		return err
	}
	defer conn.Socket.Close()
	_, err = c.converse(ctx, conn, wire.Request{Op: wire.Leave, RunID: runID}, streams{})
	return err
}

// Borrow returns a process on a task's host: one that the run has parked under key, or else line,
// newly started by the login shell. An empty key matches none. Ctx limits only the wait for it.
func (c *Client) Borrow(ctx context.Context, t Task, key, line string, terminal bool) (*Process, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	req := t.request(wire.Lend)
	if req.Key, req.Command, req.TTY = key, []byte(line), "never"; terminal {
		req.TTY = "wanted"
	}
	m, err := c.converse(ctx, conn, req, t.streams())
	if err != nil {
		conn.Socket.Close()
		return nil, err
	}
	return &Process{conn: conn, note: m.Lent.Note}, nil
}

// A Process is borrowed until Park or Close. Write and Close may be called during Receive.
type Process struct {
	conn   *wire.Conn
	note   []byte
	status int
}

// Note returns what was given to Park, or nil if the process is new.
func (p *Process) Note() []byte { return p.note }

// Status returns the exit status, once Receive has returned io.EOF.
func (p *Process) Status() int { return p.status }

func (p *Process) Write(data []byte) (int, error) { return p.conn.Writer(wire.Input).Write(data) }

// Receive returns the next output, which is good until the next call, or io.EOF if the process has exited.
func (p *Process) Receive() (data []byte, stderr bool, err error) {
	kind, payload, err := p.conn.Read()
	if err == nil && (kind == wire.Output || kind == wire.Errors) {
		return payload, kind == wire.Errors, nil
	}
	switch m, _ := wire.Decode(kind, payload); {
	case m.Failure != nil:
		return nil, false, m.Failure
	case m.Result != nil:
		p.status = m.Result.ExitStatus
		return nil, false, io.EOF
	}
	return nil, false, lostDaemon()
}

// Park gives back a process that waits for input, with a note that must not be empty.
func (p *Process) Park(note []byte) {
	defer p.Close()
	for err := p.conn.Write(wire.Park, note); err == nil; { // the next task can have it once the daemon has answered
		_, _, err = p.Receive()
	}
}

// Close gives the process up. It is not killed, but its input ends and its output has no reader.
func (p *Process) Close() error { return p.conn.Socket.Close() }
