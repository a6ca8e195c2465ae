package pool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
)

// A master keeps the channels that a host opens to itself. So it is told to connect them to sockets in
// its folder, and each connection there is presented to the pool as the channel that it stands for.

// These are from OpenSSH's PROTOCOL.mux.
const (
	muxHello, muxVersion            = 1, 4
	muxOpenForward, muxCloseForward = 0x10000006, 0x10000007
	muxOK, muxRemotePort            = 0x80000001, 0x80000007
	muxRemote, muxUnixPort          = 2, 0xfffffffe
)

// masterForward is a remote forward that a master has set up.
type masterForward struct {
	described []byte // as the master knows it
	listener  *net.UnixListener
}

func requestedEndpoint(payload []byte) endpoint {
	var tcp struct {
		Host string
		Port uint32
	}
	if ssh.Unmarshal(payload, &tcp) != nil {
		return endpoint{path: string(payload[4:])}
	}
	return endpoint{host: tcp.Host, port: tcp.Port}
}

func (m *master) forward(at endpoint) (granted bool, reply []byte, err error) {
	m.mu.Lock()
	m.sockets++
	name := fmt.Sprint("f", m.sockets)
	m.mu.Unlock()
	listener, err := m.listenAt(name)
	if err != nil {
		return false, nil, err
	}
	from := at
	if at.path != "" {
		from = endpoint{host: at.path, port: muxUnixPort}
	} else if at.host == "" { // which a master would take for localhost
		from.host = "*"
	}
	f := &masterForward{slices.Concat(numbers(muxRemote), from.marshal(), endpoint{host: name, port: muxUnixPort}.marshal()), listener}
	if granted, reply, err = m.control(muxOpenForward, f.described); !granted {
		listener.Close()
		return false, nil, err
	}

	if len(reply) == 4 {
		at.port = binary.BigEndian.Uint32(reply)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.forwards[at] = f; at.path != "" {
		go m.offer(listener, "forwarded-streamlocal@openssh.com", append(at.marshal(), numbers(0)...))
	} else { // ssh does not tell where a connection came from
		go m.offer(listener, "forwarded-tcpip", append(at.marshal(), endpoint{host: "0.0.0.0"}.marshal()...))
	}
	return true, reply, nil
}

func (m *master) cancelForward(at endpoint) (granted bool, reply []byte, err error) {
	m.mu.Lock()
	f := m.forwards[at]
	delete(m.forwards, at)
	m.mu.Unlock()
	if f == nil {
		return false, nil, nil
	}
	f.listener.Close()
	if granted, _, err = m.control(muxCloseForward, f.described); granted { // the master does not wait for the host
		_, _, err = m.SendRequest("keepalive@openssh.com", true, nil)
	}
	return granted, nil, err
}

func numbers(all ...uint32) (data []byte) {
	for _, n := range all {
		data = binary.BigEndian.AppendUint32(data, n)
	}
	return data
}

// control makes one request of the master itself, and returns what its reply holds.
func (m *master) control(kind uint32, body []byte) (granted bool, reply []byte, err error) {
	socket, err := net.Dial("unix", m.folder.path(controlSocket))
	if err != nil {
		return false, nil, err
	}
	defer socket.Close()
	if _, err := socket.Write(append(numbers(8, muxHello, muxVersion, uint32(8+len(body)), kind, 0), body...)); err != nil {
		return false, nil, err
	}
	for range 2 { // its hello, then its answer
		var size uint32
		if err := binary.Read(socket, binary.BigEndian, &size); err != nil {
			return false, nil, err
		}
		if reply, err = io.ReadAll(io.LimitReader(socket, int64(size))); len(reply) < 8 {
			return false, nil, errors.Join(err, io.ErrUnexpectedEOF)
		}
	}
	kind = binary.BigEndian.Uint32(reply)
	return kind == muxOK || kind == muxRemotePort, reply[8:], nil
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
