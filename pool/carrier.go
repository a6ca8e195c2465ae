package pool

import (
	"bytes"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/pinhop/pinhop/internal/pump"
)

// carrier is a stream made fit to carry an SSH connection. Closing it ends its reads and writes at once,
// which closing a channel does only if the jump host answers. Its writes are batched, since the library
// makes two of each large packet, and each jump doubles that.
type carrier struct {
	net.Conn // for reading
	out      *pump.Batcher
}

func asConn(stream Stream) net.Conn {
	if socket, ok := stream.(*net.TCPConn); ok {
		raw, _ := socket.SyscallConn() // fails only for a nil socket
		return carrier{promptConn{socket, raw}, pump.Batch(socket)}
	}
	near, far := net.Pipe()
	go func() { // ends when either side does
		_ = pump.Copy(far, stream)
		far.Close()
	}()
	return carrier{near, pump.Batch(stream)}
}

func (c carrier) Write(data []byte) (int, error) { return c.out.Write(data) }

func (c carrier) Close() error {
	c.out.Close()
	return c.Conn.Close()
}

// promptConn acknowledges what it reads without delay. Before 10.1, sshd leaves Nagle's algorithm on until a
// connection has a session, which that of a jump host never has. Each second packet in a row would wait 40 ms.
type promptConn struct {
	net.Conn
	raw syscall.RawConn
}

func (c promptConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if n > 0 && n < len(data) { // with more to read, the sender is not waiting
		_ = c.raw.Control(acknowledge) // the next read says that it is closed
	}
	return n, err
}

// Close ends only the reading. The socket is the Batcher's to close.
func (c promptConn) Close() error { return c.SetReadDeadline(time.Unix(0, 0)) }

// watchedConn keeps the first bytes that a server sends, and how they ended.
type watchedConn struct {
	net.Conn
	mu      sync.Mutex
	opening []byte
	err     error
}

func (c *watchedConn) Read(data []byte) (int, error) {
	const kept = 256
	n, err := c.Conn.Read(data)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opening = append(c.opening, data[:min(n, kept-len(c.opening))]...)
	c.err = err
	return n, err
}

// ended returns nil while the server may still send something.
func (c *watchedConn) ended() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// greeting reports whether the server has identified itself, and returns its first line.
func (c *watchedConn) greeting() (greeted bool, firstLine string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line, _, _ := bytes.Cut(c.opening, []byte("\n"))
	return bytes.Contains(c.opening, []byte("SSH-")), string(bytes.TrimSpace(line))
}
