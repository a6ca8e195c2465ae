// Package socks is the server's side of SOCKS 4, 4a and 5, as far as `ssh -D` goes: CONNECT, without
// a login. It imports nothing else from pinhop.
package socks

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	connect = 1
	maxName = 255
)

// Request is a client's wish for a connection.
type Request struct {
	Address string // HOST:PORT
	version byte
}

// Read returns a client's request. It reads nothing beyond it.
func Read(client io.ReadWriter) (Request, error) {
	r := reader{client: client}
	var host string
	var port []byte
	version := r.byte()
	switch version {
	case 4:
		host, port = r.version4()
	case 5:
		host, port = r.version5()
	default:
		r.fail("%d is no version of SOCKS", version)
	}
	if host == "" || strings.ContainsAny(host, "\x00[]") {
		r.fail("%q is no host", host)
	}
	if r.err != nil {
		return Request{}, r.err
	}
	return Request{net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(port)))), version}, nil
}

// Answer tells the client whether its connection was made.
func (r Request) Answer(client io.Writer, made bool) error {
	reply, failed := []byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}, byte(1)
	if r.version == 4 {
		reply, failed = []byte{0, 90, 0, 0, 0, 0, 0, 0}, 91
	}
	if !made {
		reply[1] = failed
	}
	_, err := client.Write(reply)
	return err
}

// reader yields zeros after its first error.
type reader struct {
	client io.ReadWriter
	err    error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *reader) bytes(n byte) []byte {
	data := make([]byte, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.client, data)
	}
	return data
}

func (r *reader) byte() byte { return r.bytes(1)[0] }

// text reads up to a NUL.
func (r *reader) text() string {
	var text []byte
	for b := r.byte(); b != 0; b = r.byte() {
		if text = append(text, b); len(text) > maxName {
			r.fail("a name is longer than %d bytes", maxName)
		}
	}
	return string(text)
}

func (r *reader) address(size byte) string {
	address, _ := netip.AddrFromSlice(r.bytes(size))
	return address.String()
}

func (r *reader) command() {
	if command := r.byte(); command != connect {
		r.fail("the SOCKS command %d is not supported", command)
	}
}

func (r *reader) version4() (host string, port []byte) {
	r.command()
	port, host = r.bytes(2), r.address(4)
	r.text() // the user
	if strings.HasPrefix(host, "0.0.0.") && host != "0.0.0.0" {
		host = r.text()
	}
	return host, port
}

func (r *reader) version5() (host string, port []byte) {
	const noLogin, noneFits = 0, 0xff
	const ipv4, name, ipv6 = 1, 3, 4
	methods := r.bytes(r.byte())
	if r.err != nil {
		return "", nil
	}
	if !slices.Contains(methods, noLogin) {
		_, err := r.client.Write([]byte{5, noneFits})
		r.err = errors.Join(errors.New("the SOCKS client insists on a login"), err)
		return "", nil
	}
	if _, r.err = r.client.Write([]byte{5, noLogin}); r.byte() != 5 {
		r.fail("the SOCKS client changed its version")
	}
	r.command()
	r.byte() // reserved
	switch kind := r.byte(); kind {
	case ipv4:
		host = r.address(4)
	case ipv6:
		host = r.address(16)
	case name:
		host = string(r.bytes(r.byte()))
	default:
		r.fail("%d is no kind of SOCKS address", kind)
	}
	return host, r.bytes(2)
}
