// Package wire is what the daemon and its clients say to each other. The Python in wrap speaks it
// too. It may import fault, and config, rules, resolver and pool for the values that travel.
//
// A connection carries one request:
//
//	daemon: Hello
//	client: Request
//	daemon: any number of Query, each met by an Answer, and of Warning and Tally
//	daemon: Ready, if the request takes input; the client may then send Input and End
//	daemon: Output and Errors, and at last Result or Failure
//
// A tunnel's client meets Ready with Raw, after which the socket carries the tunnel's own bytes.
// A request to Lend a process, or for a Module, has Lent in place of Ready, and its client may end it with Park.
// A client cancels its request by closing the socket.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
)

// Kind is the first byte of a frame. Its length follows as four bytes, big-endian, then its payload.
type Kind byte

// The kinds of frame.
const (
	JSON   Kind = 'M' // a Message
	Input  Kind = 'I'
	End    Kind = '.' // of the input
	Output Kind = 'O'
	Errors Kind = 'E'
	Raw    Kind = 'R'
	Park   Kind = 'P' // its payload is a note for whoever is lent the process next
)

// maxPayload has room for the list of a million hosts.
const maxPayload = 64 << 20

// Conn frames a socket. Writes are safe for concurrent use; reads are not.
type Conn struct {
	Socket *net.UnixConn
	buffer []byte
	mu     sync.Mutex
}

// Read returns the next frame, whose payload is good until the next call. It never reads ahead.
func (c *Conn) Read() (Kind, []byte, error) { return c.readFrom(c.Socket) }

func (c *Conn) readFrom(in io.Reader) (Kind, []byte, error) {
	var header [5]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxPayload {
		return 0, nil, fmt.Errorf("a frame of %d bytes is past the limit of %d", size, maxPayload)
	}
	// The buffer grows with what arrives, so that a length which is only claimed costs little.
	const firstStep = 64 << 10
	for c.buffer = c.buffer[:0]; len(c.buffer) < int(size); {
		have := len(c.buffer)
		step := min(int(size)-have, max(3*have, cap(c.buffer)-have, firstStep))
		c.buffer = slices.Grow(c.buffer, step)[:have+step]
		if _, err := io.ReadFull(in, c.buffer[have:]); errors.Is(err, io.EOF) {
			return 0, nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, nil, err
		}
	}
	return Kind(header[0]), c.buffer, nil
}

// Write sends one frame.
func (c *Conn) Write(kind Kind, payload []byte) error {
	frame := net.Buffers{binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(len(payload))), payload}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := frame.WriteTo(c.Socket)
	return err
}

// Send sends one message.
func (c *Conn) Send(m Message) error {
	payload, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return c.Write(JSON, payload)
}

// Receive returns the next frame, which must be a message.
func (c *Conn) Receive() (Message, error) {
	kind, payload, err := c.Read()
	if err != nil {
		return Message{}, err
	}
	return Decode(kind, payload)
}

// Decode returns the message in a frame.
func Decode(kind Kind, payload []byte) (m Message, err error) {
	if kind != JSON {
		return m, fmt.Errorf("expected a message, not a frame of kind %q", byte(kind))
	}
	err = json.Unmarshal(payload, &m)
	return m, err
}

// Writer returns a writer that sends frames of one kind.
func (c *Conn) Writer(kind Kind) io.Writer { return frameWriter{c, kind} }

type frameWriter struct {
	conn *Conn
	kind Kind
}

func (w frameWriter) Write(data []byte) (int, error) {
	const chunk = 1 << 20
	for sent := 0; sent < len(data); sent += chunk {
		if err := w.conn.Write(w.kind, data[sent:min(sent+chunk, len(data))]); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}
