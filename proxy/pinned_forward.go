package proxy

import (
	"context"
	"encoding/binary"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/pool"
)

// lasting outlives the client, since what it sent before it left may still be on its way through the daemon.
func (v *visit) lasting() context.Context {
	if v.master != nil {
		return v.master.ctx
	}
	return v.life
}

// pinnedDial serves one connection of -L, -D or -W.
func (v *visit) pinnedDial(channel ssh.NewChannel) {
	to, _, err := forwarding.Read(channel.ChannelType(), channel.ExtraData())
	if err == nil {
		err = v.dial(v.ctx, to.Network(), to.String(), func(far pool.Stream) {
			if near, requests, err := channel.Accept(); err == nil {
				defer near.Close()
				splice(v.lasting(), forwarding.NewChannel(near, requests), far)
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
	stops := map[forwarding.Place]func(){}
	for request := range requests {
		kind, cancels := strings.CutPrefix(request.Type, "cancel-")
		at, _, err := forwarding.Read(kind, request.Payload)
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

func (v *visit) pinnedListen(client ssh.Conn, request *ssh.Request, at forwarding.Place, lost func(error)) (forwarding.Place, func()) {
	replied := make(chan struct{}) // ssh refuses a connection to a port that it has not been told of
	defer close(replied)
	port, stop, err := v.listen(at.Network(), at.String(), func(far pool.Stream, origin string) {
		if <-replied; v.master != nil {
			v.master.join()
			defer v.master.leave()
		}
		from, _ := forwarding.Parse("tcp", origin) // it is only for ssh's log
		if near, requests, err := client.OpenChannel(at.Forwarded(from)); err == nil {
			defer near.Close()
			splice(v.lasting(), forwarding.NewChannel(near, requests), far)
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
