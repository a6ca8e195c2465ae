package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// pinned is the door for the ssh-config block. The daemon ends ssh's connection itself, and relays
// its channels over the pooled one. The socket's peer check is all the login that ssh needs here.
func (c *call) pinned() error {
	key, err := doorKey(c.req.Caller.StateDir())
	if err != nil {
		return err
	}
	var user string
	var loginErr error
	release := func() {}
	defer func() { release() }()
	config := &ssh.ServerConfig{NoClientAuth: true, ServerVersion: "SSH-2.0-pinhop"}
	config.AddHostKey(key)
	// ssh names its user only now. A failure goes to `pinhop connect`, which shares ssh's stderr.
	config.NoClientAuthCallback = func(meta ssh.ConnMetadata) (*ssh.Permissions, error) {
		if user = meta.User(); user == sshblock.User {
			user = ""
		}
		release()
		if release, loginErr = c.loginFor(user); loginErr != nil {
			c.finish(nil, loginErr)
			c.input.Close()
		}
		return nil, loginErr
	}

	server, channels, requests, err := ssh.NewServerConn(framedConn{c.conn.Socket, c.stdin(), c.conn.Writer(wire.Output), c.input}, config)
	if err != nil {
		return errors.Join(loginErr, err)
	}
	defer server.Close()
	go ssh.DiscardRequests(requests) // refuses -R, which ssh then reports
	var relays sync.WaitGroup
	defer relays.Wait()
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	for channel := range channels {
		relays.Go(func() { c.relay(ctx, channel, user) })
	}
	return nil
}

func (c *call) loginFor(user string) (release func(), err error) {
	rec := c.record("pinned", kindLogin)
	route, err := rec.route(resolver.ForSSH, user)
	if err == nil {
		release, err = c.pool.Login(c.ctx, route.Target, rec.asker())
	}
	if err != nil {
		rec.end(nil, err)
		return func() {}, err
	}
	held := release
	return func() {
		held()
		rec.end(nil, nil)
	}, nil
}

// relay resolves each channel afresh, since one ssh may live long and an edit counts at once.
func (c *call) relay(ctx context.Context, channel ssh.NewChannel, user string) {
	rec := c.record("pinned", map[bool]string{true: "session", false: "forward"}[channel.ChannelType() == "session"])
	route, err := rec.route(resolver.ForSSH, user)
	switch kind := channel.ChannelType(); {
	case err != nil:
	case kind == "session":
		err = c.relaySession(ctx, channel, route, rec)
	case kind == "direct-tcpip" && route.Container == nil:
		err = c.relayForward(ctx, channel, route, rec)
	default:
		err = errors.New("pinhop does not relay " + kind + " channels to this host")
	}
	if rec.end(rec.ExitStatus, err); err != nil {
		c.warn(err.Error())
		_ = channel.Reject(ssh.ConnectionFailed, "see pinhop's message") // ssh may have left
	}
}

func (c *call) relayForward(ctx context.Context, channel ssh.NewChannel, route *resolver.Route, rec *record) error {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if err := ssh.Unmarshal(channel.ExtraData(), &to); err != nil {
		return err
	}
	far, err := c.pool.Forward(ctx, route.Target, rec.asker(), to.Host, int(to.Port))
	if err != nil {
		return err
	}
	defer far.Close()
	near, requests, err := channel.Accept()
	if err != nil {
		return err
	}
	defer near.Close()
	closed := make(chan struct{})
	go func() {
		ssh.DiscardRequests(requests)
		close(closed)
	}()
	splice(ctx, near, far, func() bool {
		select {
		case <-closed:
			return true
		default:
			return false
		}
	})
	return nil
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
