package proxy

import (
	"context"
	"encoding/binary"
	"net"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/mux"
	"github.com/pinhop/pinhop/pool"
)

// placeIn reads the port or socket at the start of a request or a channel's data. Kind is the name of either.
func placeIn(kind string, data []byte) (mux.Place, error) {
	var fields struct {
		Name string
		Rest []byte `ssh:"rest"`
	}
	err := ssh.Unmarshal(data, &fields)
	switch socket := strings.Contains(kind, "streamlocal"); {
	case err == nil && socket && fields.Name != "":
		return mux.Place{Path: fields.Name}, nil
	case err == nil && !socket && len(fields.Rest) >= 4:
		return mux.Place{Host: fields.Name, Port: int(binary.BigEndian.Uint32(fields.Rest))}, nil
	}
	return mux.Place{}, fault.New("a malformed %s", kind)
}

// lasting outlives the client, since what it sent before it left may still be on its way through the daemon.
func (v *visit) lasting() context.Context {
	if v.master != nil {
		return v.master.ctx
	}
	return v.life
}

// pinnedDial serves one connection of -L, -D or -W.
func (v *visit) pinnedDial(channel ssh.NewChannel) {
	to, err := placeIn(channel.ChannelType(), channel.ExtraData())
	if err == nil {
		err = v.dial(v.ctx, to.Network(), to.String(), func(far pool.Stream) {
			if near, requests, err := channel.Accept(); err == nil {
				defer near.Close()
				splice(v.lasting(), newPlainChannel(near, requests), far)
			}
		})
	}
	if err != nil {
		reason := err.Error()
		if strings.Contains(reason, "\n") { // ssh would print it all on one line
			v.warn(reason)
			reason = "see pinhop's message"
		}
		_ = channel.Reject(ssh.ConnectionFailed, reason) // ssh may have left
	}
}

// serveListens answers the client's global requests, of which it grants those of -R. If the host of one
// is lost, so is the client's connection: whatever watches ssh can then start it again.
func (v *visit) serveListens(client ssh.Conn, requests <-chan *ssh.Request, lost func(error)) {
	stops := map[mux.Place]func(){}
	for request := range requests {
		kind, cancels := strings.CutPrefix(request.Type, "cancel-")
		at, err := placeIn(kind, request.Payload)
		switch {
		case kind != "tcpip-forward" && kind != "streamlocal-forward@openssh.com" || err != nil:
			_ = request.Reply(false, nil)
		case cancels:
			stop, found := stops[at]
			if delete(stops, at); found {
				stop()
			}
			_ = request.Reply(found, nil)
		default:
			if at, stop := v.pinnedListen(client, request, at, lost); stop != nil {
				stops[at] = stop
			}
		}
	}
	for _, stop := range stops {
		stop()
	}
}

func (v *visit) pinnedListen(client ssh.Conn, request *ssh.Request, at mux.Place, lost func(error)) (mux.Place, func()) {
	replied := make(chan struct{}) // ssh refuses a connection to a port that it has not been told of
	defer close(replied)
	port, stop, err := v.listen(at.Network(), at.String(), func(far pool.Stream, origin string) {
		if <-replied; v.master != nil {
			v.master.join()
			defer v.master.leave()
		}
		if near, requests, err := client.OpenChannel(forwarded(at, origin)); err == nil {
			defer near.Close()
			splice(v.lasting(), newPlainChannel(near, requests), far)
		}
	}, lost)
	var reply []byte
	if err != nil {
		v.warn(err.Error())
	} else if at.Path == "" && at.Port == 0 {
		at.Port, reply = port, binary.BigEndian.AppendUint32(nil, uint32(port))
	}
	_ = request.Reply(err == nil, reply)
	return at, stop
}

// forwarded returns the kind and the data of a channel for a connection that came in at a listener.
func forwarded(at mux.Place, origin string) (kind string, data []byte) {
	if at.Path != "" {
		return "forwarded-streamlocal@openssh.com", ssh.Marshal(struct{ Path, Reserved string }{Path: at.Path})
	}
	host, digits, _ := net.SplitHostPort(origin) // it is only for ssh's log
	port, _ := strconv.ParseUint(digits, 10, 16)
	return "forwarded-tcpip", ssh.Marshal(struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}{at.Host, uint32(at.Port), host, uint32(port)})
}
