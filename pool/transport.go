package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/resolver"
)

// A Stream carries bytes both ways, and each way can end before the other.
type Stream interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Tunnel returns a byte pipe to hop's SSH port. It logs in to the jump hosts, but not to hop. The
// jump hosts stay connected until the pipe is closed.
func (p *Pool) Tunnel(ctx context.Context, hop *resolver.Hop, who Asker) (Stream, error) {
	var stream Stream
	err := tryAddresses(ctx, hop, func(address string) error {
		var via *conn
		var err error
		if stream, via, err = p.reach(ctx, hop, address, who); via != nil {
			stream = p.holding(stream.(*forwarding.Channel), via)
		}
		// Once the bytes flow, there is no way left to say why a ProxyCommand failed.
		if command, ok := stream.(*process); ok && !command.speaks(ctx, hop.Timing.Connect) {
			said, _ := command.complaint()
			command.Close()
			return commandFailed(net.JoinHostPort(address, strconv.Itoa(hop.Port)), hop).withDetails(said...)
		}
		if err == nil {
			p.tell(who, hop.Via, via, Use{Hop: hop, Address: address})
		}
		return err
	})
	if err != nil {
		return nil, p.fail(who, hop, err)
	}
	return stream, nil
}

// reach opens the bytes that lead to one of hop's addresses. If they go through another
// connection, it returns that one too, held.
func (p *Pool) reach(ctx context.Context, hop *resolver.Hop, address string, who Asker) (Stream, *conn, error) {
	place := net.JoinHostPort(address, strconv.Itoa(hop.Port))
	switch {
	case hop.Via != nil:
		return p.reachThrough(ctx, hop, address, who)
	case hop.Command != nil:
		process, err := startProcess(hop.Command)
		if err != nil {
			return nil, nil, cannotConnect(place, "cannot start the ProxyCommand: %v", err)
		}
		return process, nil, nil
	}
	dialer := net.Dialer{Timeout: hop.Timing.Connect}
	if hop.Bind != "" {
		local, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(hop.Bind, "0"))
		if err != nil {
			return nil, nil, cannotConnect(place, "BindAddress: %v", err)
		}
		dialer.LocalAddr = local
	}
	socket, err := dialer.DialContext(ctx, "tcp", place)
	if err != nil {
		return nil, nil, cannotConnect(place, "%v", reason(err))
	}
	return socket.(*net.TCPConn), nil, nil
}

func cannotConnect(place, format string, args ...any) *failure {
	return &failure{step: stepConnect, summary: place + ": " + fmt.Sprintf(format, args...)}
}

func (p *Pool) reachThrough(ctx context.Context, hop *resolver.Hop, address string, who Asker) (Stream, *conn, error) {
	to := forwarding.Place{Host: address, Port: hop.Port}
	channel, via, err := p.openDirect(ctx, hop.Via, to, hop.Timing.Connect, func() (*conn, error) {
		via, err := p.acquire(ctx, hop.Via, who, false)
		if err != nil {
			return nil, atJump(err, hop.Via)
		}
		return via, nil
	})
	var failure *directFailure
	switch place := fmt.Sprintf("%s from %q", to, hop.Via.Name); {
	case err == nil:
		return channel, via, nil
	case !errors.As(err, &failure):
	case failure.died:
		err = atJump(failed(stepConnect, hop.Via, "it stopped answering"), hop.Via)
	case failure.refusal == nil:
		err = cannotConnect(place, "%v", err)
	case failure.refusal.Reason == ssh.Prohibited:
		err = cannotConnect(place, "the jump host does not allow it").withHint("see AllowTcpForwarding and PermitOpen in its sshd_config")
	default:
		err = cannotConnect(place, "%s", failure.refusal.Message)
	}
	return nil, nil, err
}
