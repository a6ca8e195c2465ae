// Package fleet runs small SSH hosts and a name server inside the process, on loopback, for the
// demo and for tests. It imports nothing else from pinhop.
package fleet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// Spec describes a host.
type Spec struct {
	Name    string
	Dir     string // where its commands run
	HostKey ssh.Signer
	Users   map[string]ssh.PublicKey
	// Challenge, if set, lets in anyone whose answers it accepts.
	Challenge func(ssh.KeyboardInteractiveChallenge) error
}

// Host is a running SSH server. It runs commands with /bin/sh, as the user of this process, and
// forwards connections to loopback only. Commands find its name in $HOST and their login in $USER.
type Host struct {
	Spec
	Address string
	Port    int

	logins  atomic.Int64
	sockets sync.Map // of net.Conn
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start starts a host at a loopback ADDRESS:PORT. Port zero is any that is free.
func Start(spec Spec, at string) (*Host, error) {
	listener, err := net.Listen("tcp", at)
	if err != nil {
		return nil, err
	}
	bound := listener.Addr().(*net.TCPAddr)
	ctx, stop := context.WithCancel(context.Background())
	h := &Host{Spec: spec, Address: bound.IP.String(), Port: bound.Port, stop: stop}
	context.AfterFunc(ctx, func() { listener.Close() })
	h.running.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			h.running.Go(func() { h.serve(ctx, socket) })
		}
	})
	return h, nil
}

// Place returns ADDRESS:PORT.
func (h *Host) Place() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }

// Logins returns how many logins the host has accepted.
func (h *Host) Logins() int { return int(h.logins.Load()) }

// Close cuts all connections, as a power failure would, and waits for the host to be gone.
func (h *Host) Close() {
	h.stop()
	h.running.Wait()
}

// Cut closes the connections that the host has now, as a broken link would.
func (h *Host) Cut() {
	for socket := range h.sockets.Range {
		socket.(net.Conn).Close()
	}
}

func (h *Host) serve(ctx context.Context, socket net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { socket.Close() })
	h.sockets.Store(socket, nil)
	defer h.sockets.Delete(socket)
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if wanted := h.Users[meta.User()]; wanted == nil || !bytes.Equal(wanted.Marshal(), key.Marshal()) {
				return nil, errors.New("not this user's key")
			}
			return new(ssh.Permissions), nil
		},
		AuthLogCallback: func(_ ssh.ConnMetadata, _ string, err error) {
			if err == nil { // before the client hears of it
				h.logins.Add(1)
			}
		},
	}
	if h.Challenge != nil {
		config.KeyboardInteractiveCallback = func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			return new(ssh.Permissions), h.Challenge(ask)
		}
	}
	config.AddHostKey(h.HostKey)
	conn, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	h.running.Go(func() { ssh.DiscardRequests(requests) })
	for channel := range channels {
		h.running.Go(func() {
			if channel.ChannelType() == "session" {
				h.session(ctx, channel, conn.User())
			} else if err := h.forward(ctx, channel); err != nil {
				_ = channel.Reject(ssh.ConnectionFailed, err.Error()) // the client may have left
			}
		})
	}
}

func (h *Host) session(ctx context.Context, offer ssh.NewChannel, user string) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	defer h.running.Go(func() { ssh.DiscardRequests(requests) })
	for request := range requests {
		var command struct{ Line string }
		isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &command) == nil
		if request.Reply(isExec, nil) != nil || !isExec {
			continue
		}
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command.Line)
		cmd.Dir, cmd.Env = h.Dir, []string{"PATH=/usr/bin:/bin", "HOME=" + h.Dir, "HOST=" + h.Name, "USER=" + user}
		stdin, inErr := cmd.StdinPipe()
		stdout, outErr := cmd.StdoutPipe()
		stderr, errErr := cmd.StderrPipe()
		if errors.Join(inErr, outErr, errErr) != nil || cmd.Start() != nil {
			return
		}
		var outputs sync.WaitGroup
		for to, from := range map[io.Writer]io.ReadCloser{channel: stdout, channel.Stderr(): stderr} {
			outputs.Go(func() {
				defer from.Close()
				defer context.AfterFunc(ctx, func() { from.Close() })() // a child of the command may hold it open
				_, _ = io.Copy(to, from)
			})
		}
		h.running.Go(func() {
			_, _ = io.Copy(stdin, channel) // the command need not read it all
			stdin.Close()
		})
		outputs.Wait()
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() >= 0 {
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(cmd.ProcessState.ExitCode())}))
		}
		return
	}
}

func (h *Host) forward(ctx context.Context, offer ssh.NewChannel) error {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if offer.ChannelType() != "direct-tcpip" || ssh.Unmarshal(offer.ExtraData(), &to) != nil || !net.ParseIP(to.Host).IsLoopback() {
		return errors.New("this host forwards to loopback addresses only")
	}
	far, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))))
	if err != nil {
		return err
	}
	defer far.Close()
	channel, requests, err := offer.Accept()
	if err != nil {
		return err
	}
	h.running.Go(func() {
		_, _ = io.Copy(channel, far) // either end may go first
		channel.Close()
	})
	h.running.Go(func() {
		_, _ = io.Copy(far, channel)
		_ = far.(*net.TCPConn).CloseWrite()
	})
	ssh.DiscardRequests(requests)
	return nil
}
