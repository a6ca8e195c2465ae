package proxy

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// relaySession joins ssh's session to one on the pooled connection. The order of teardown:
//
//  1. Both of the host's outputs end, and only then ssh gets EOF.
//  2. The host's requests end, so that the exit status has been passed on, and only then ssh's
//     channel is closed.
//
// Input is never waited for. If ssh closes first, the host's side is closed at once.
func (c *call) relaySession(ctx context.Context, channel ssh.NewChannel, route *resolver.Route, rec *record) error {
	far, err := c.pool.Session(ctx, route.Target, rec.asker())
	if err != nil {
		return err
	}
	defer far.Close()
	near, requests, err := channel.Accept()
	if err != nil {
		go ssh.DiscardRequests(far.Requests)
		return err
	}
	defer near.Close()

	nearClosed := make(chan struct{})
	go func() {
		c.passRequests(requests, near, far, route)
		close(nearClosed)
		far.Close()
	}()

	exited := make(chan bool, 1)
	go func() { exited <- passExit(far.Requests, near, rec) }()
	var outputs sync.WaitGroup
	for to, from := range map[io.Writer]io.Reader{near: far, near.Stderr(): far.Stderr()} {
		outputs.Go(func() { _, _ = io.Copy(to, from) }) // a failed write means that ssh has closed
	}
	outputs.Wait()
	_ = near.CloseWrite()
	if !<-exited {
		select {
		case <-nearClosed:
			rec.end(nil, context.Canceled)
		default:
			lost := far.Lost()
			c.warn(lost.Error())
			rec.end(nil, lost)
		}
	}
	return nil
}

// passExit passes on the host's requests, and reports whether one said how the command ended.
func passExit(requests <-chan *ssh.Request, near ssh.Channel, rec *record) (exited bool) {
	for request := range requests {
		if request.Type == "exit-status" && len(request.Payload) == 4 {
			rec.ExitStatus = new(int(binary.BigEndian.Uint32(request.Payload)))
		}
		exited = exited || request.Type == "exit-status" || request.Type == "exit-signal"
		if !request.WantReply {
			_, _ = near.SendRequest(request.Type, false, request.Payload) // ssh may have left
		}
		_ = request.Reply(false, nil) // only keepalives want one, and any reply serves
	}
	return exited
}

func (c *call) passRequests(requests <-chan *ssh.Request, near ssh.Channel, far *pool.Session, route *resolver.Route) {
	// Input waits for the command, since sshd loses an EOF that overtakes it.
	startInput := sync.OnceFunc(func() {
		go func() { // ends with either channel
			_, _ = io.Copy(far, near)
			_ = far.CloseWrite()
		}()
	})
	for request := range requests {
		kind, payload, err := translate(request, far, route)
		accepted := false
		if err != nil {
			c.warn(err.Error())
		} else {
			accepted, _ = far.SendRequest(kind, request.WantReply, payload) // a lost host shows as its outputs end
		}
		_ = request.Reply(accepted, nil)
		if err == nil && (kind == "exec" || kind == "shell" || kind == "subsystem") {
			startInput()
		}
	}
}

// translate returns the request to send on in place of ssh's.
func translate(request *ssh.Request, far *pool.Session, route *resolver.Route) (kind string, payload []byte, err error) {
	var argument struct{ Text string }
	switch kind = request.Type; {
	case kind == "x11-req":
		return "", nil, fmt.Errorf("X11 forwarding to %q is not supported", route.Name)
	case kind == "auth-agent-req@openssh.com" && !far.ForwardsAgent:
		return "", nil, fmt.Errorf("the agent is not forwarded to %q: that takes ForwardAgent in ssh_config or the inventory, and a known host key", route.Name)
	case route.Container == nil || kind != "exec" && kind != "shell" && kind != "subsystem":
		return kind, request.Payload, nil
	case kind != "shell":
		if err := ssh.Unmarshal(request.Payload, &argument); err != nil {
			return "", nil, err
		}
	}
	if kind == "subsystem" {
		if argument.Text != "sftp" {
			return "", nil, fmt.Errorf("the container %q has no subsystem %q", route.Name, argument.Text)
		}
		argument.Text = remote.SFTPServer
	}
	argument.Text = remote.Enter(route, argument.Text)
	return "exec", ssh.Marshal(argument), nil
}
