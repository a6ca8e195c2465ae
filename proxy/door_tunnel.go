package proxy

import (
	"github.com/pinhop/pinhop/internal/wire"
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
		splice(c.ctx, c.conn.Socket, far)
	case <-c.ctx.Done():
	}
	return nil
}
