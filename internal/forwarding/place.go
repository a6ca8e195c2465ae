// Package forwarding has what both ends of an SSH forward share: its places, the messages that name them,
// and its channels. It may import fault.
package forwarding

import (
	"encoding/binary"
	"net"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
)

// Place is a TCP port or, with a Path, a Unix socket.
type Place struct {
	Host string
	Port int
	Path string
}

// Parse is the reverse of Network and String.
func Parse(network, address string) (Place, error) {
	if network == "unix" && address != "" {
		return Place{Path: address}, nil
	}
	host, digits, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if network != "tcp" || err != nil || portErr != nil {
		return Place{}, fault.New("%q is no address of the network %q", address, network)
	}
	return Place{Host: host, Port: int(port)}, nil
}

// Network returns "tcp" or "unix".
func (p Place) Network() string {
	if p.Path != "" {
		return "unix"
	}
	return "tcp"
}

// String returns HOST:PORT, or the path.
func (p Place) String() string {
	if p.Path != "" {
		return p.Path
	}
	return net.JoinHostPort(p.Host, strconv.Itoa(p.Port))
}

// Direct returns the kind and the data of a channel that has a server connect to p.
func (p Place) Direct() (kind string, data []byte) {
	if p.Path != "" {
		return "direct-streamlocal@openssh.com", Place{}.appendTo(p.appendTo(nil))
	}
	return "direct-tcpip", Place{Host: "127.0.0.1", Port: 65535}.appendTo(p.appendTo(nil))
}

// Listen returns the name and the payload of a request that has a server listen at p.
func (p Place) Listen() (name string, payload []byte) {
	if p.Path != "" {
		return "streamlocal-forward@openssh.com", p.appendTo(nil)
	}
	return "tcpip-forward", p.appendTo(nil)
}

// Forwarded returns the kind and the data of a channel for a connection that came in at p.
func (p Place) Forwarded(origin Place) (kind string, data []byte) {
	if p.Path != "" {
		const reserved = 0 // the length of an empty string
		return "forwarded-streamlocal@openssh.com", binary.BigEndian.AppendUint32(p.appendTo(nil), reserved)
	}
	return "forwarded-tcpip", origin.appendTo(p.appendTo(nil))
}

func (p Place) appendTo(data []byte) []byte {
	if p.Path != "" {
		return append(data, ssh.Marshal(struct{ Path string }{p.Path})...)
	}
	return binary.BigEndian.AppendUint32(append(data, ssh.Marshal(struct{ Host string }{p.Host})...), uint32(p.Port))
}

// Read returns the place at the start of a request's payload or a channel's data, and what follows it.
// Kind is the name of either.
func Read(kind string, data []byte) (p Place, rest []byte, err error) {
	var fields struct {
		Name string
		Rest []byte `ssh:"rest"`
	}
	err = ssh.Unmarshal(data, &fields)
	switch socket := strings.Contains(kind, "streamlocal"); {
	case err == nil && socket && fields.Name != "":
		return Place{Path: fields.Name}, fields.Rest, nil
	case err == nil && !socket && len(fields.Rest) >= 4:
		return Place{Host: fields.Name, Port: int(binary.BigEndian.Uint32(fields.Rest))}, fields.Rest[4:], nil
	}
	return Place{}, nil, fault.New("a malformed %s", kind)
}
