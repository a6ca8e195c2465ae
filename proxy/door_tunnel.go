package proxy

import (
	"context"
	"io"
	"time"

	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// tunnel is the door for `pinhop connect`: bytes to the host's SSH port, over shared jump hosts.
func (c *call) tunnel() (err error) {
	rec := c.record("tunnel", "tunnel")
	defer func() { rec.end(nil, err) }()
	route, err := rec.route(resolver.ForTunnel, "")
	if err != nil {
		return err
	}
	far, err := c.pool.Tunnel(c.ctx, route.Target, rec.asker())
	if err != nil {
		return err
	}
	defer far.Close()
	if err := c.conn.Send(wire.Message{Ready: true}); err != nil {
		return err
	}
	select {
	case <-c.raw:
		splice(c.ctx, c.conn.Socket, far, clientGone(c.conn))
	case <-c.ctx.Done():
	}
	return nil
}

// clientGone returns a test for a client that has closed its socket, and not just ended its input.
func clientGone(conn *wire.Conn) func() bool {
	return func() bool {
		_, err := conn.Socket.Write(nil)
		return err != nil
	}
}

// splice copies both ways, passing on the end of each, until both have ended or near is gone.
func splice(ctx context.Context, near, far pool.Stream, gone func() bool) {
	ended := make(chan error, 2)
	carry := func(to, from pool.Stream) { // ends when the caller closes the streams
		_, err := io.Copy(to, from)
		_ = to.CloseWrite()
		ended <- err
	}
	go carry(far, near)
	go carry(near, far)

	var check <-chan time.Time
	for open := 2; open > 0; {
		select {
		case err := <-ended:
			if open--; err != nil {
				return
			}
			check = time.Tick(time.Second)
		case <-check:
			if gone() {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
