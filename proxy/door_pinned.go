package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/wire"
)

// doorVersion starts as OpenSSH's does, since ssh tells only such a server that its output was closed.
const doorVersion = "SSH-2.0-OpenSSH_pinhop"

// pinned is the first door of the ssh-config block. The daemon ends ssh's connection itself, and relays
// its channels over the pooled one. The socket's peer check is all the login that ssh needs here.
func (c *call) pinned() error {
	key, err := doorKey(c.req.Caller.StateDir())
	if err != nil {
		return err
	}
	v := c.visit("pinned", c.sshClient())
	var loginErr error
	leave := func() {}
	defer func() { leave() }()
	config := &ssh.ServerConfig{NoClientAuth: true, ServerVersion: doorVersion}
	config.AddHostKey(key)
	// ssh names its user only now. A failure goes to `pinhop connect`, which shares ssh's stderr.
	config.NoClientAuthCallback = func(meta ssh.ConnMetadata) (*ssh.Permissions, error) {
		if leave, loginErr = v.enter(meta.User()); loginErr != nil {
			c.finish(nil, loginErr)
			c.input.Close()
		}
		return nil, loginErr
	}
	server, channels, requests, err := ssh.NewServerConn(framedConn{c.conn.Socket, c.stdin(), c.conn.Writer(wire.Output), c.input}, config)
	if err != nil {
		return errors.Join(loginErr, err)
	}

	var serving sync.WaitGroup
	defer serving.Wait()
	defer server.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cut := func(why error) { // says why first, since ssh ends `pinhop connect` as soon as it is cut off
		_ = c.conn.Socket.SetDeadline(time.Now().Add(time.Second))
		c.finish(nil, why)
		cancel()
		server.Close()
	}
	defer context.AfterFunc(c.ctx, func() { cut(c.ctx.Err()) })()
	if v.master != nil {
		defer context.AfterFunc(v.master.ctx, func() { cut(v.master.ended()) })()
	}
	serving.Go(func() { v.serveListens(server, requests, cut) })
	for channel := range channels {
		switch kind := channel.ChannelType(); kind {
		case "session":
			serving.Go(func() { v.pinnedSession(ctx, channel) })
		case "direct-tcpip", "direct-streamlocal@openssh.com":
			serving.Go(func() { v.pinnedDial(channel) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "pinhop does not relay "+kind+" channels") // ssh may have left
		}
	}
	return nil
}

// sshClient returns the ssh that started the caller or, if there is none to be seen, a stand-in for the caller.
func (c *call) sshClient() *peer.Process {
	connect, err := peer.Of(c.conn.Socket)
	if err == nil {
		if parent, _ := connect.Parent(); parent.IsSSH() { // nil after an error
			return parent
		}
	}
	return &peer.Process{Caller: c.req.Caller}
}

// enter logs in as user, and has the client's ControlPath served. That takes a client whose process can be read.
func (v *visit) enter(user string) (leave func(), err error) {
	if v.user = user; user == sshblock.User {
		v.user = ""
	}
	route, release, err := v.logIn(v.ctx)
	if err != nil || v.req.Control == nil || !v.client.IsSSH() {
		return release, err
	}
	if v.master, err = v.joinMaster(v.req, v.user, route.Target); err != nil {
		v.warn(fault.Of(err).WithDetail("ssh works without its ControlPath, but is slower").Error())
	}
	return func() {
		if release(); v.master != nil {
			v.master.leave()
		}
	}, nil
}

// pinnedSession opens the host's side only at the first request that needs it, since whether the agent is
// forwarded decides which connection it goes on.
func (v *visit) pinnedSession(ctx context.Context, channel ssh.NewChannel) {
	near, requests, err := channel.Accept()
	if err != nil {
		return
	}
	defer near.Close()
	rec, agent := v.record(v.door, "session"), false
	for request := range requests {
		if agent = agent || request.Type == agentRequest; request.Type == agentRequest || request.Type == "x11-req" {
			v.passRequest(request, nil)
			continue
		}
		r, err := v.openRelay(ctx, rec, agent)
		if err == nil {
			err = v.relayChannel(ctx, rec, r, near, request, requests)
		} else {
			rec.end(nil, err)
			go ssh.DiscardRequests(requests)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			v.warn(err.Error())
		}
		return
	}
}

func (v *visit) relayChannel(ctx context.Context, rec *record, r *relay, near ssh.Channel, first *ssh.Request, rest <-chan *ssh.Request) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fed atomic.Bool
	var answering sync.Mutex
	queue := make(chan *ssh.Request, maxQueued)
	queue <- first
	go func() { // never waits for the host, so that it sees the client leave
		defer cancel()
		defer close(queue)
		for request := range rest {
			select {
			case queue <- request:
			default:
				cancel()
			}
		}
	}()
	go func() {
		feed := sync.OnceFunc(func() {
			go func() {
				r.feed(near)
				fed.Store(true)
			}()
		})
		for request := range queue {
			answering.Lock()
			granted := v.passRequest(request, r)
			if answering.Unlock(); granted && starts(request.Type) {
				feed()
			}
		}
	}()
	exit, err := r.carry(ctx, rec, func() (*ssh.Request, error) {
		r.drain(near, near.Stderr())
		// An ssh that is a master closes a channel as soon as both ways have ended, and the library agrees
		// at once, which loses the status. So the end of the output waits, unless the input may be waiting for it.
		if !fed.Load() && !v.line.Mentions("M", "ControlMaster") {
			_ = near.CloseWrite() // ssh may have left, here and below
		}
		return r.outcome()
	})
	if exit != nil {
		answering.Lock() // or a quick command ends before the client has heard that it was granted
		defer answering.Unlock()
		_, _ = near.SendRequest(exit.Type, false, exit.Payload)
		_ = near.CloseWrite()
	}
	return err
}

// maxQueued is how many of a session's requests may wait for the host. Each variable of SendEnv is one.
const maxQueued = 1024

// passRequest reports whether a request was granted. R is nil while the host's side is not open.
func (v *visit) passRequest(request *ssh.Request, r *relay) (granted bool) {
	var err error
	switch request.Type {
	case "x11-req":
		v.warn(noX11(v.req.Name))
	case agentRequest:
		if granted = r == nil; !granted {
			v.warn("the agent is forwarded only if that is a session's first request")
		}
	default:
		if granted, err = r.request(request.Type, request.WantReply, request.Payload); fault.IsUnreachable(err) {
			return false // the session's end tells of it
		} else if err != nil {
			v.warn(err.Error())
		}
	}
	_ = request.Reply(granted, nil)
	return granted
}

// framedConn is the SSH connection inside a client's Input and Output frames.
type framedConn struct {
	net.Conn // for its addresses
	in       io.Reader
	out      io.Writer
	closer   io.Closer
}

func (f framedConn) Read(data []byte) (int, error)  { return f.in.Read(data) }
func (f framedConn) Write(data []byte) (int, error) { return f.out.Write(data) }
func (f framedConn) Close() error                   { return f.closer.Close() }
