package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/pool"
)

const requestPatience = 30 * time.Second

// call is the daemon's side of one client connection.
type call struct {
	*daemon
	ctx  context.Context // ends when the client leaves or the daemon stops
	conn *wire.Conn      // nil at a ControlPath
	req  *wire.Request
	// person gets the questions and warnings.
	person pool.Asker
	// sshFlags are those of the ssh at either door of the block.
	sshFlags []string

	input   *io.PipeReader
	answers chan *wire.Answer
	raw     chan struct{} // closed once the client has left framing behind

	login      atomic.Pointer[record] // one that no session has taken over yet
	unrecorded atomic.Bool            // the client has been warned that the ledger cannot be written

	asking  sync.Mutex // one query at a time
	queries int
}

func (d *daemon) serve(ctx context.Context, socket *net.UnixConn) {
	defer socket.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Leave a moment to tell the client why, but do not hang on one that has stopped reading.
	context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Now().Add(time.Second)) })

	c := &call{daemon: d, ctx: ctx, conn: &wire.Conn{Socket: socket}, answers: make(chan *wire.Answer, 1), raw: make(chan struct{})}
	c.person = pool.Asker{Ask: c.askClient, Warn: c.warnClient}
	if err := c.greet(); err != nil {
		c.finish(nil, err)
		return
	}
	var feed *io.PipeWriter
	c.input, feed = io.Pipe()
	defer c.input.Close()
	go func() { // ends when the socket is closed
		if err := c.listen(feed); err != nil {
			cancel()
			feed.CloseWithError(errClientLeft)
		}
	}()

	defer func() { // a fault in one request must not cut everyone's sessions
		if cause := recover(); cause != nil {
			c.finish(nil, panicked(cause))
		}
	}()
	c.finish(c.dispatch())
}

func panicked(cause any) error {
	log.Printf("panic: %v\n%s", cause, debug.Stack())
	return fault.New("internal error: %v", cause).WithHint("the daemon's log, beside its socket, has more")
}

func daemonStopped() error {
	return fault.Unreachable("the daemon was stopped").WithHint("a command that had started may or may not have finished")
}

var errClientLeft = errors.New("the client left")

func (c *call) greet() error {
	if err := checkPeer(c.conn.Socket); err != nil {
		return err
	}
	if err := c.conn.Send(wire.Message{Hello: &wire.Hello{Protocol: wire.Protocol, PID: os.Getpid()}}); err != nil {
		return err
	}
	slow := time.AfterFunc(requestPatience, func() { c.conn.Socket.Close() })
	defer slow.Stop()
	m, err := c.conn.Receive()
	if c.req = m.Request; err == nil && c.req == nil {
		err = errors.New("expected a request")
	}
	return err
}

// listen reads the client's frames until it leaves, or turns to raw bytes.
func (c *call) listen(feed *io.PipeWriter) error {
	status := 0
	for {
		kind, payload, err := c.conn.Read()
		switch {
		case err != nil:
			return err
		case kind == wire.Input:
			_, _ = feed.Write(payload) // input that nobody wants any more is dropped
		case kind == wire.End:
			feed.Close()
		case kind == wire.Park && (c.req.Op == wire.Lend || c.req.Op == wire.Module):
			feed.CloseWithError(parkWith{bytes.Clone(payload), status})
		case kind == wire.Raw && c.req.Op == wire.Tunnel:
			close(c.raw)
			return nil
		default:
			m, err := wire.Decode(kind, payload)
			if m.Result != nil && c.req.Op == wire.Module {
				status = m.Result.ExitStatus
				continue
			} else if err != nil || m.Answer == nil {
				return errors.Join(err, errors.New("expected an answer"))
			}
			select { // make room by dropping an answer that came too late
			case <-c.answers:
			default:
			}
			c.answers <- m.Answer
		}
	}
}

// dispatch returns a nil result and no error if the door has had the last word itself.
func (c *call) dispatch() (*wire.Result, error) {
	switch c.req.Op {
	case wire.Status:
		return &wire.Result{Connections: c.pool.Status(), Goroutines: runtime.NumGoroutine()}, nil
	case wire.Stop:
		defer c.stop()
		return &wire.Result{Connections: c.pool.Status()}, nil
	case wire.Tunnel:
		return nil, c.tunnel()
	case wire.Pinned:
		return new(wire.Result), c.pinned()
	case wire.Judge:
		return c.rules()
	case wire.Ahead:
		c.loginAhead()
		return new(wire.Result), nil
	case wire.Leave:
		c.endProcesses()
		c.pool.EndRun(c.req.RunID)
		return new(wire.Result), nil
	case wire.Identify, wire.Resolve, wire.Run, wire.Put, wire.Fetch, wire.Reset, wire.Hold, wire.Lend, wire.Module:
		return c.api()
	}
	return nil, fmt.Errorf("unknown operation %q", c.req.Op)
}

func (c *call) finish(result *wire.Result, err error) {
	m := wire.Message{Result: result}
	if err != nil && c.ctx.Err() != nil { // or the client left, and will not read this
		err = daemonStopped()
	}
	if err != nil {
		m = wire.Message{Failure: &wire.Failure{Text: err.Error(), Unreachable: fault.IsUnreachable(err)}}
	}
	if result != nil || err != nil {
		_ = c.conn.Send(m) // there is nobody else to tell
	}
}

// query asks the client, and waits for its answer.
func (c *call) query(ctx context.Context, q wire.Query) (*wire.Answer, error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	c.queries++
	q.ID = c.queries
	if err := c.conn.Send(wire.Message{Query: &q}); err != nil {
		return nil, err
	}
	for {
		select {
		case answer := <-c.answers:
			if answer.ID == q.ID && answer.Problem != "" {
				return nil, errors.New(answer.Problem)
			} else if answer.ID == q.ID {
				return answer, nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *call) askClient(ctx context.Context, question string, secret bool) (string, error) {
	answer, err := c.query(ctx, wire.Query{Topic: wire.Prompt, Text: question, Secret: secret})
	if err != nil {
		return "", err
	}
	return answer.Text, nil
}

func (c *call) warnClient(message string) {
	_ = c.conn.Send(wire.Message{Warning: message}) // a client that left shows elsewhere
}

func (c *call) asker() pool.Asker {
	return pool.Asker{Ask: c.person.Ask, Warn: c.warn, Run: c.req.RunID}
}

func (c *call) warn(message string) {
	if c.req.RunID != "" {
		if seen, _ := c.warned.ContainsOrAdd([2]string{c.req.RunID, message}, struct{}{}); seen {
			return
		}
	}
	c.person.Warn(message)
}

// stdin returns the client's input. The client sends none until the first read, since input that
// waited would hold up the answers behind it.
func (c *call) stdin() io.Reader {
	return &readyReader{c.input, sync.OnceValue(func() error { return c.conn.Send(wire.Message{Ready: true}) })}
}

type readyReader struct {
	io.Reader
	ready func() error
}

func (r *readyReader) Read(data []byte) (int, error) {
	if err := r.ready(); err != nil {
		return 0, err
	}
	return r.Reader.Read(data)
}
