package pool

import (
	"golang.org/x/crypto/ssh"
)

// maxOpened bounds the channels of one kind that a host has open towards this machine on one
// connection. Each can cost a descriptor, and a window's worth of memory.
const maxOpened = 1024

// serveChannels hands each channel of a kind that the host opens to serve, on a goroutine of its own,
// until the connection ends. The channel counts as open until serve returns.
func (c *conn) serveChannels(kind string, serve func(ssh.NewChannel)) {
	opened, room := c.client.HandleChannelOpen(kind), make(chan struct{}, maxOpened)
	go func() {
		for asked := range opened {
			select {
			case room <- struct{}{}:
				go func() {
					serve(asked)
					<-room
				}()
			default:
				_ = asked.Reject(ssh.ResourceShortage, "too many channels")
			}
		}
	}()
}
