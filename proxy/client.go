package proxy

import (
	"context"
	"io"
	"net"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// Client makes requests to the daemon on behalf of a caller, and starts the daemon if need be. It holds no
// connection between requests, and is safe for concurrent use if its Asker is.
type Client struct {
	// Caller decides the configuration, and which daemon is asked. See [config.Self].
	Caller config.Caller
	// Asker gets the daemon's questions and warnings. Only its Ask and Warn count.
	Asker pool.Asker
	// Program is started as `PROGRAM daemon --on-demand SOCKET` if no daemon is listening. The default is
	// the running program, so any other than pinhop sets it to pinhop's path, or calls [Serve] itself.
	Program string
}

// Command is a line for a host's login shell. Any of its streams may be nil.
type Command struct {
	// Name is a host of the caller's inventory.
	Name string
	// DelegatedBy is the play's host, if Name is a delegate. The guards on delegation then apply.
	DelegatedBy string
	// Ticket, in place of a name, is a route that a task holds. See [Client.Hold].
	Ticket string

	Line           string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Start makes sure that the daemon is running.
func (c *Client) Start(ctx context.Context) error {
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	return conn.Socket.Close()
}

// Run runs a command without a terminal, and returns its exit status. A status other than zero is no error.
// After an error the command may or may not have run; it is never sent twice. Run does not wait for a read
// of Stdin that is under way.
func (c *Client) Run(ctx context.Context, cmd Command) (int, error) {
	req := wire.Request{Op: wire.Run, Name: cmd.Name, DelegatedBy: cmd.DelegatedBy, Ticket: cmd.Ticket, Command: []byte(cmd.Line), TTY: "never"}
	result, err := c.request(ctx, req, streams{in: cmd.Stdin, out: cmd.Stdout, errors: cmd.Stderr})
	if err != nil {
		return 0, err
	}
	return result.ExitStatus, nil
}

// Pinned carries an ssh client's connection, on in and out, to the daemon's own SSH server, which
// relays it to the host. A port of zero leaves the choice to the inventory.
func (c *Client) Pinned(ctx context.Context, name string, port int, in io.Reader, out io.Writer) error {
	_, err := c.request(ctx, wire.Request{Op: wire.Pinned, Name: name, Port: port}, streams{in: in, out: out})
	return err
}

// ControlPaths is what the block that `pinhop ssh-config` writes says about its ControlPaths.
type ControlPaths struct {
	Prefix  string   // that they all start with
	Program string   // the path by which the block starts pinhop
	Env     []string // what it adds to each client's environment
}

// Multiplex is [Client.Pinned] for ssh's own child, and has the daemon serve that ssh's ControlPath from then on.
func (c *Client) Multiplex(ctx context.Context, name string, port int, paths ControlPaths, in io.Reader, out io.Writer) error {
	_, err := c.request(ctx, wire.Request{Op: wire.Pinned, Name: name, Port: port, Control: new(wire.Control(paths))}, streams{in: in, out: out})
	return err
}

// Tunnel returns a socket that leads to a host's SSH port. A port of zero leaves the choice to the inventory.
func (c *Client) Tunnel(ctx context.Context, name string, port int) (*net.UnixConn, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := c.converse(ctx, conn, wire.Request{Op: wire.Tunnel, Name: name, Port: port}, streams{}); err != nil {
		conn.Socket.Close()
		return nil, err
	}
	return conn.Socket, nil
}

type streams struct {
	in          io.Reader
	out, errors io.Writer
	inventory   resolver.Inventory // answers the daemon's queries about hosts, if it is not nil
	tally       func(Tally)
}

func (c *Client) request(ctx context.Context, req wire.Request, s streams) (*wire.Result, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Socket.Close()
	m, err := c.converse(ctx, conn, req, s)
	return m.Result, err
}

// converse returns the message that ends a request, or that hands its socket over to the caller.
func (c *Client) converse(ctx context.Context, conn *wire.Conn, req wire.Request, s streams) (wire.Message, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { conn.Socket.Close() })()
	req.Caller, req.HasInventory = c.Caller, s.inventory != nil
	if req.Op == wire.Lend && req.HasInventory {
		req.Listed = foretell(ctx, s.inventory, req.Name)
	}
	for err := conn.Send(wire.Message{Request: &req}); err == nil; {
		var m wire.Message
		if m, err = receive(conn, s); err != nil {
			break
		}
		switch {
		case m.Failure != nil:
			return m, m.Failure
		case m.Result != nil, m.Lent != nil:
			return m, nil
		case m.Warning != "" && c.Asker.Warn != nil:
			c.Asker.Warn(m.Warning)
		case m.Tally != nil && s.tally != nil:
			s.tally(Tally(*m.Tally))
		case m.Query != nil:
			err = conn.Send(wire.Message{Answer: c.answer(ctx, m.Query, s.inventory)})
		case m.Ready && req.Op == wire.Tunnel:
			return m, conn.Write(wire.Raw, nil)
		case m.Ready:
			go feed(conn, s.in, cancel)
		}
	}
	if ctx.Err() != nil {
		return wire.Message{}, context.Cause(ctx)
	}
	return wire.Message{}, lostDaemon()
}

func lostDaemon() error {
	return fault.Unreachable("lost the daemon in mid-request").WithHint("a command that had started may or may not have finished")
}

// receive passes on output until a message comes.
func receive(conn *wire.Conn, s streams) (wire.Message, error) {
	for {
		kind, payload, err := conn.Read()
		if err != nil {
			return wire.Message{}, err
		}
		to := s.out
		if kind == wire.Errors {
			to = s.errors
		} else if kind != wire.Output {
			return wire.Decode(kind, payload)
		}
		if to == nil {
			continue
		}
		if _, err := to.Write(payload); err != nil {
			return wire.Message{Failure: &wire.Failure{Text: err.Error()}}, nil //nolint:nilerr // not the daemon's fault
		}
	}
}

// feed stops quietly if a write fails, since the request is then over.
func feed(conn *wire.Conn, in io.Reader, fail func(error)) {
	if in != nil {
		if _, err := io.Copy(conn.Writer(wire.Input), remote.Watched(in, fail)); err != nil {
			return
		}
	}
	_ = conn.Write(wire.End, nil)
}
