package mux

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/pinhop/pinhop/internal/forwarding"
)

// Kind is what a request asks for.
type Kind uint32

// The kinds of request. Read also returns others, with nothing but their ID.
const (
	NewSession    Kind = 0x10000002
	AliveCheck    Kind = 0x10000004
	Terminate     Kind = 0x10000005
	OpenForward   Kind = 0x10000006
	CloseForward  Kind = 0x10000007
	StdioForward  Kind = 0x10000008
	StopListening Kind = 0x10000009

	kindHello = 1
)

const (
	forwardLocal, forwardRemote, forwardDynamic = 1, 2, 3
	// unixSocket is the port of a place that is a path.
	unixSocket = math.MaxUint32 - 1
)

// Request is one message from a client.
type Request struct {
	Kind    Kind
	ID      uint32
	Session Session // of NewSession
	Forward Forward // of OpenForward and CloseForward; of StdioForward, only its To
}

// Session is a command, a subsystem or, without either, a shell.
type Session struct {
	Terminal, X11, Agent, Subsystem bool

	Escape  int // the escape character, or -1
	Term    string
	Command string
	Env     []string // NAME=VALUE
}

// Forward is one -L, -R or -D.
type Forward struct {
	Remote bool // the host listens
	// Dynamic says that each connection names its own destination, by SOCKS.
	Dynamic bool
	// The Host of Listen may be "" for the default, or "*" for all.
	Listen, To forwarding.Place
}

var errMalformed = errors.New("a malformed message")

func parseHello(message []byte) error {
	f := fields{rest: message}
	if f.number() != kindHello {
		return errors.New("expected a hello")
	}
	if v := f.number(); v != version {
		return fmt.Errorf("the protocol has the version %d, not %d", v, version)
	}
	for len(f.rest) > 0 { // extensions, of which none is known
		f.bytes()
		f.bytes()
	}
	return f.err
}

func parse(message []byte) (Request, error) {
	f := fields{rest: message}
	r := Request{Kind: Kind(f.number()), ID: f.number()}
	switch r.Kind {
	case kindHello:
		f.require(false)
	case NewSession:
		r.Session = f.session()
	case OpenForward, CloseForward:
		r.Forward = f.forward()
	case StdioForward:
		f.bytes() // reserved
		r.Forward.To = f.place()
	}
	if f.err != nil {
		return Request{}, f.err
	}
	return r, nil
}

// fields reads a message. After the first fault it is empty, and yields zero values.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) require(sound bool) {
	if !sound {
		f.rest, f.err = nil, errMalformed
	}
}

func (f *fields) take(n uint32) []byte {
	if f.require(uint64(n) <= uint64(len(f.rest))); f.err != nil {
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number() uint32 {
	if data := f.take(4); data != nil {
		return binary.BigEndian.Uint32(data)
	}
	return 0
}

// flag is four bytes wide, whatever PROTOCOL.mux says.
func (f *fields) flag() bool { return f.number() != 0 }

func (f *fields) bytes() []byte { return f.take(f.number()) }

func (f *fields) text() string {
	text := string(f.bytes())
	f.require(!strings.Contains(text, "\x00"))
	return text
}

func (f *fields) session() Session {
	const maxEnv = 4096 // as in OpenSSH
	f.bytes()           // reserved
	s := Session{Terminal: f.flag(), X11: f.flag(), Agent: f.flag(), Subsystem: f.flag(), Escape: -1}
	if escape := f.number(); escape <= math.MaxUint8 {
		s.Escape = int(escape)
	}
	s.Term, s.Command = f.text(), f.text()
	for len(f.rest) > 0 {
		s.Env = append(s.Env, f.text())
		f.require(len(s.Env) <= maxEnv)
	}
	return s
}

func (f *fields) forward() Forward {
	kind := f.number()
	forward := Forward{Remote: kind == forwardRemote, Listen: f.place(), To: f.place()}
	if forward.Dynamic = forward.To.Path == "" && forward.To.Port == 0; forward.Dynamic {
		forward.To = forwarding.Place{}
	}
	f.require(kind == forwardRemote || kind == forwardLocal && !forward.Dynamic || kind == forwardDynamic && forward.Dynamic)
	return forward
}

func (f *fields) place() forwarding.Place {
	name, port := f.text(), f.number()
	if port == unixSocket {
		f.require(name != "")
		return forwarding.Place{Path: name}
	}
	f.require(port <= math.MaxUint16)
	return forwarding.Place{Host: name, Port: int(port)}
}
