package mux

import (
	"encoding/binary"

	"github.com/pinhop/pinhop/internal/forwarding"
)

// AskForRemote is a client's side of OpenForward or CloseForward, on a socket that is new. It is for
// a forward on which the host listens. Port is zero unless the host has chosen it.
func (c Conn) AskForRemote(kind Kind, listen, to forwarding.Place) (granted bool, port int, err error) {
	const id = 0
	if err := c.Greet(); err != nil {
		return false, 0, err
	}
	if err := c.send(appendPlace(appendPlace(nil, listen), to), uint32(kind), id, forwardRemote); err != nil {
		return false, 0, err
	}
	message, err := readMessage(c.Socket)
	if err != nil {
		return false, 0, err
	}
	f := fields{rest: message}
	reply := f.number()
	if f.require(f.number() == id); reply == replyRemotePort {
		port = int(f.number())
	}
	return f.err == nil && (reply == replyOK || reply == replyRemotePort), port, f.err
}

func appendPlace(data []byte, p forwarding.Place) []byte {
	name, port := p.Host, uint32(p.Port)
	if p.Path != "" {
		name, port = p.Path, unixSocket
	}
	data = append(binary.BigEndian.AppendUint32(data, uint32(len(name))), name...)
	return binary.BigEndian.AppendUint32(data, port)
}
