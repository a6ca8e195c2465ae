// Package mux is the master's side of OpenSSH's multiplexing protocol, version 4, and a client's for
// remote forwards. It may import forwarding.
//
// After the hellos, a client that wants a session sends its forwards, an alive check, the session,
// and then its three standard descriptors. It exits when the master closes the socket: with the
// status that it was sent, or else with 255. If a forward or the session is refused,
// or not answered, the client connects by itself.
package mux

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

const (
	version    = 4
	maxMessage = 256 << 10 // as in OpenSSH
	// sessionID serves for all, since a socket carries one session.
	sessionID = 1
	patience  = 30 * time.Second
)

const (
	replyOK         = 0x80000001
	replyDenied     = 0x80000002
	replyExit       = 0x80000004
	replyAlive      = 0x80000005
	replyOpened     = 0x80000006
	replyRemotePort = 0x80000007
	replyNoTerminal = 0x80000008
)

// Conn is the socket between a master and one client. One goroutine may read while another replies.
type Conn struct{ Socket *net.UnixConn }

// Greet exchanges hellos.
func (c Conn) Greet() error {
	if err := c.send(nil, kindHello, version); err != nil {
		return err
	}
	message, err := readMessage(c.Socket)
	if err != nil {
		return err
	}
	return parseHello(message)
}

// Read returns the next request. After an error the socket is of no more use.
func (c Conn) Read() (Request, error) {
	message, err := readMessage(c.Socket)
	if err != nil {
		return Request{}, err
	}
	return parse(message)
}

// readMessage never reads ahead, which would lose the descriptors that follow.
func readMessage(from io.Reader) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > maxMessage {
		return nil, fmt.Errorf("a message of %d bytes is past the limit of %d", size, maxMessage)
	}
	message := make([]byte, size)
	_, err := io.ReadFull(from, message)
	return message, err
}

// Descriptors returns the n that follow a Session or a StdioForward. After an error none is left open.
// It reads on past one that is missing, since a client that cannot send them all does not wait for the reason.
func (c Conn) Descriptors(n int) (fds []int, err error) {
	defer time.AfterFunc(patience, func() { c.Socket.Close() }).Stop()
	// Room for the most that one message can carry, since macOS leaks those that do not fit.
	control := make([]byte, unix.CmsgSpace(4*512))
	for range n {
		before := len(fds)
		_, size, flags, _, readErr := c.Socket.ReadMsgUnix(make([]byte, 1), control)
		messages, _ := unix.ParseSocketControlMessage(control[:max(size, 0)]) // the kernel wrote them
		for _, m := range messages {
			rights, _ := unix.ParseUnixRights(&m) // other kinds hold no descriptor
			fds = append(fds, rights...)
		}
		switch {
		case readErr != nil:
			err = readErr
		case flags&unix.MSG_CTRUNC != 0:
			err = unix.EMFILE
		case len(fds) != before+1:
			err = errors.New("expected one descriptor")
		}
	}
	if err != nil {
		for _, fd := range fds {
			unix.Close(fd)
		}
		return nil, err
	}
	return fds, nil
}

// OK grants a request.
func (c Conn) OK(id uint32) error { return c.send(nil, replyOK, id) }

// Refuse turns a request down. The client prints the reason.
func (c Conn) Refuse(id uint32, reason string) error {
	return c.send(append(binary.BigEndian.AppendUint32(nil, uint32(len(reason))), reason...), replyDenied, id)
}

// Alive answers an AliveCheck. The client will send SIGWINCH to pid when its terminal is resized.
func (c Conn) Alive(id uint32, pid int) error { return c.send(nil, replyAlive, id, uint32(pid)) }

// RemotePort grants a remote forward for which the server chose the port.
func (c Conn) RemotePort(id uint32, port int) error {
	return c.send(nil, replyRemotePort, id, uint32(port))
}

// Opened grants a Session or a StdioForward. From here on the client does not connect by itself.
func (c Conn) Opened(id uint32) error { return c.send(nil, replyOpened, id, sessionID) }

// NoTerminal makes the client take its terminal out of raw mode.
func (c Conn) NoTerminal() error { return c.send(nil, replyNoTerminal, sessionID) }

// Exit sets the client's exit status. It may be sent once.
func (c Conn) Exit(status uint32) error { return c.send(nil, replyExit, sessionID, status) }

func (c Conn) send(tail []byte, numbers ...uint32) error {
	message := binary.BigEndian.AppendUint32(nil, uint32(4*len(numbers)+len(tail)))
	for _, n := range numbers {
		message = binary.BigEndian.AppendUint32(message, n)
	}
	_ = c.Socket.SetWriteDeadline(time.Now().Add(patience)) // only a flood of requests fills the socket
	_, err := c.Socket.Write(append(message, tail...))
	return err
}
