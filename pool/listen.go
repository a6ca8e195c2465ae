package pool

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/resolver"
)

// A Listener is a port or socket on which a host listens for one client, as with `ssh -R`. It keeps
// its connection open until it is closed.
type Listener struct {
	// Port is the one that the host listens on, or zero for a Unix socket.
	Port int

	name   string
	pool   *Pool
	conn   *conn
	accept func(Stream, string)
	close  func()
}

// listeners says whose each forwarded channel on a connection is.
type listeners struct {
	serving sync.Once
	// mu is held while the host is asked to listen, since a first channel can overtake the reply.
	mu sync.Mutex
	at map[forwarding.Place]*Listener
}

// Listen has hop listen on an address of the network "tcp" or "unix". With port zero, the host chooses.
// Accept gets each connection and the HOST:PORT that it came from, on a goroutine of its own. The
// stream is closed when accept returns.
func (p *Pool) Listen(ctx context.Context, hop *resolver.Hop, who Asker, network, address string, accept func(stream Stream, origin string)) (*Listener, error) {
	at, err := forwarding.Parse(network, address)
	if err != nil {
		return nil, err
	}
	for retried := false; ; retried = true {
		c, err := p.acquireToForward(ctx, hop, who)
		if err != nil {
			return nil, err
		}
		l, err := p.listenOn(c, hop, at, accept)
		if err == nil {
			p.tell(who, hop, c)
			return l, nil
		}
		if errors.Is(err, errDeclined) {
			p.release(c, false)
			return nil, fault.New("%q does not listen on %s: the address is in use, or the server does not allow it", hop.Name, address)
		}
		p.retire(c) // it had died; or it may listen yet, which ends with the connection
		if p.release(c, false); retried {
			return nil, explain(failed(stepSession, hop, "the server does not answer: %v", err), hop)
		}
	}
}

func (p *Pool) listenOn(c *conn, hop *resolver.Hop, at forwarding.Place, accept func(Stream, string)) (*Listener, error) {
	all, patience := &c.listeners, hop.Timing.Connect
	all.serving.Do(func() {
		all.at = map[forwarding.Place]*Listener{}
		c.serveChannels("forwarded-tcpip", all.serve)
		c.serveChannels("forwarded-streamlocal@openssh.com", all.serve)
	})
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.at[at] != nil {
		return nil, errDeclined
	}
	request, payload := at.Listen()
	reply, err := c.request(request, payload, patience)
	if err != nil {
		return nil, err
	}
	if at.Path == "" && at.Port == 0 {
		if len(reply) >= 4 {
			at.Port = int(binary.BigEndian.Uint32(reply))
		}
		if at.Port <= 0 || at.Port > 65535 || all.at[at] != nil {
			return nil, errors.New("it names no new port")
		}
	}
	l := &Listener{Port: at.Port, name: hop.Name, pool: p, conn: c, accept: accept}
	all.at[at] = l
	l.close = sync.OnceFunc(func() {
		all.mu.Lock()
		delete(all.at, at)
		_, payload := at.Listen() // with the port that the host chose
		_, err := c.request("cancel-"+request, payload, patience)
		all.mu.Unlock()
		if err != nil { // the port is then freed only with the connection
			p.retire(c)
		}
		p.release(c, false)
	})
	return l, nil
}

// Close makes the host stop listening. Connections that were accepted go on.
func (l *Listener) Close() error {
	l.close()
	return nil
}

// Wait returns nil when ctx ends, or an error when the connection to the host does.
func (l *Listener) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-l.conn.ctx.Done():
		return l.conn.withCauses(fault.Unreachable("lost %q (%s), which listened for a forward", l.name, l.conn.hop))
	}
}

func (all *listeners) serve(asked ssh.NewChannel) {
	at, rest, err := forwarding.Read(asked.ChannelType(), asked.ExtraData())
	var origin forwarding.Place
	if err == nil && at.Path == "" {
		origin, _, err = forwarding.Read(asked.ChannelType(), rest)
	}
	all.mu.Lock()
	l := all.at[at]
	if err == nil && l != nil {
		defer l.hold()()
	}
	all.mu.Unlock()
	if err != nil || l == nil {
		_ = asked.Reject(ssh.Prohibited, "nobody asked for this forward")
		return
	}
	channel, requests, err := asked.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	l.accept(forwarding.NewChannel(channel, requests), origin.String())
}

// hold keeps the connection of a listener that is still open.
func (l *Listener) hold() (release func()) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.conn.users++
	return func() { l.pool.release(l.conn, false) }
}

var errDeclined = errors.New("the server declined")

// request makes a global request. The library sets no limit on the wait, and cannot be interrupted.
func (c *conn) request(name string, payload []byte, patience time.Duration) ([]byte, error) {
	var reply []byte
	done := make(chan error, 1)
	go func() { // ends with the connection at the latest
		granted, data, err := c.client.SendRequest(name, true, payload)
		if reply = data; err == nil && !granted {
			err = errDeclined
		}
		done <- err
	}()
	select {
	case err := <-done:
		return reply, err
	case <-time.After(patience):
		return nil, errTimeout
	}
}
