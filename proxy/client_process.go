package proxy

import (
	"context"
	"io"

	"github.com/pinhop/pinhop/internal/wire"
)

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

// A Process is a command on a host, such as a shell, that can serve one task after another. It comes
// from [Client.Borrow], and is borrowed until Park or Close. Write and Close may be called during Receive.
type Process struct {
	conn   *wire.Conn
	note   []byte
	status int
}

// Note returns what was given to Park, or nil if the process is new.
func (p *Process) Note() []byte { return p.note }

// Status returns the exit status, once Receive has returned io.EOF.
func (p *Process) Status() int { return p.status }

// Write sends data to the standard input of the process.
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
