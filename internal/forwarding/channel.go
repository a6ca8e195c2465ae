package forwarding

import (
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// Channel is one that carries only bytes.
type Channel struct {
	ssh.Channel
	closed atomic.Bool
}

// NewChannel discards a channel's requests.
func NewChannel(channel ssh.Channel, requests <-chan *ssh.Request) *Channel {
	c := &Channel{Channel: channel}
	go func() { // ends with the channel
		ssh.DiscardRequests(requests)
		c.closed.Store(true)
	}()
	return c
}

// Closed reports whether the other side is gone, and has not just ended its output.
func (c *Channel) Closed() bool { return c.closed.Load() }
