package pool

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/internal/mux"
)

// A master keeps the channels that a host opens to itself. So it is told to connect them to sockets in
// its folder, and each connection there is presented to the pool as the channel that it stands for.

// masterForward is a remote forward that a master has set up.
type masterForward struct {
	from, to forwarding.Place // as the master knows them
	listener *net.UnixListener
}

func (m *master) forward(at forwarding.Place) (granted bool, reply []byte, err error) {
	m.mu.Lock()
	m.sockets++
	name := fmt.Sprint("f", m.sockets)
	m.mu.Unlock()
	listener, err := m.listenAt(name)
	if err != nil {
		return false, nil, err
	}
	f := &masterForward{from: at, to: forwarding.Place{Path: name}, listener: listener}
	if at.Path == "" && at.Host == "" { // which a master would take for localhost
		f.from.Host = "*"
	}
	granted, port, err := m.control(mux.OpenForward, f)
	if !granted {
		listener.Close()
		return false, nil, err
	}

	if port != 0 {
		at.Port, reply = port, binary.BigEndian.AppendUint32(nil, uint32(port))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forwards[at] = f
	kind, data := at.Forwarded(forwarding.Place{Host: "0.0.0.0"}) // ssh does not tell where a connection came from
	go m.offer(listener, kind, data)
	return true, reply, nil
}

func (m *master) cancelForward(at forwarding.Place) (granted bool, reply []byte, err error) {
	m.mu.Lock()
	f := m.forwards[at]
	delete(m.forwards, at)
	m.mu.Unlock()
	if f == nil {
		return false, nil, nil
	}
	f.listener.Close()
	if granted, _, err = m.control(mux.CloseForward, f); granted { // the master does not wait for the host
		_, _, err = m.SendRequest("keepalive@openssh.com", true, nil)
	}
	return granted, nil, err
}

// control makes one request of the master itself.
func (m *master) control(kind mux.Kind, f *masterForward) (granted bool, port int, err error) {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: m.folder.path(controlSocket)})
	if err != nil {
		return false, 0, err
	}
	defer socket.Close()
	return mux.Conn{Socket: socket}.AskForRemote(kind, f.from, f.to)
}

func (m *master) listenAt(name string) (*net.UnixListener, error) {
	return net.ListenUnix("unix", &net.UnixAddr{Name: m.folder.path(name)})
}

// offer presents each connection to listener as a new channel, until either it or the master is closed.
func (m *master) offer(listener *net.UnixListener, kind string, data []byte) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		select {
		case <-m.silent:
		case <-done:
		}
		listener.Close()
	}()
	for {
		socket, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		select {
		case m.opened <- &socketChannel{UnixConn: socket, kind: kind, data: data, silent: m.silent, closed: make(chan struct{})}:
		case <-m.silent:
			socket.Close()
		}
	}
}

// merge adds what is offered to the channels that the master passes on, and ends with those.
func (m *master) merge(passed <-chan ssh.NewChannel) <-chan ssh.NewChannel {
	all := make(chan ssh.NewChannel)
	go func() {
		defer close(all)
		for {
			select {
			case asked := <-m.opened:
				all <- asked
			case asked, open := <-passed:
				if !open {
					return
				}
				all <- asked
			}
		}
	}()
	return all
}

// socketChannel is an ssh.NewChannel, and the ssh.Channel that comes of it.
type socketChannel struct {
	*net.UnixConn
	kind    string
	data    []byte
	silent  <-chan struct{} // the master's
	closed  chan struct{}
	closing sync.Once
}

func (c *socketChannel) ChannelType() string { return c.kind }
func (c *socketChannel) ExtraData() []byte   { return c.data }

// Accept returns a queue that stays empty, and whose end says that the channel has ended.
func (c *socketChannel) Accept() (ssh.Channel, <-chan *ssh.Request, error) {
	requests := make(chan *ssh.Request)
	go func() {
		select {
		case <-c.silent:
		case <-c.closed:
		}
		close(requests)
	}()
	return c, requests, nil
}

func (c *socketChannel) Reject(ssh.RejectionReason, string) error { return c.Close() }

func (c *socketChannel) SendRequest(string, bool, []byte) (bool, error) { return false, nil }
func (c *socketChannel) Stderr() io.ReadWriter                          { return new(bytes.Buffer) }

func (c *socketChannel) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.UnixConn.Close()
}
