package proxy

import (
	"context"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/pinhop/pinhop/internal/forwarding"
	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/pool"
)

// listenLocally listens as ssh does for -L and -D, until stop is called. Each connection is closed when
// serve returns.
func (d *daemon) listenLocally(ctx context.Context, at forwarding.Place, options peer.Options, serve func(pool.Stream)) (stop func(), err error) {
	var listeners []net.Listener
	if at.Path != "" {
		listeners, err = listenOnSocket(ctx, at.Path, options)
	} else {
		listeners, err = listenOnPort(ctx, at, options)
	}
	for _, listener := range listeners {
		d.running.Go(func() {
			accept(d, listener, func(socket pool.Stream) {
				defer socket.Close()
				serve(socket)
			}, func(pool.Stream) {}) // a forward's client can be told nothing but the end of its connection
		})
	}
	return func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}, err
}

// listenOnPort succeeds if one of the host's addresses can be had.
func listenOnPort(ctx context.Context, at forwarding.Place, options peer.Options) (listeners []net.Listener, err error) {
	addresses := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	switch {
	case at.Host == "*" || at.Host == "" && options.GatewayPorts:
		addresses = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	case at.Host != "" && at.Host != "localhost":
		if addresses, err = net.DefaultResolver.LookupNetIP(ctx, "ip", at.Host); err != nil {
			return nil, err
		}
	}
	for _, address := range addresses {
		network := "tcp6"
		if address = address.Unmap(); address.Is4() {
			network = "tcp4"
		}
		listener, failure := new(net.ListenConfig).Listen(ctx, network, netip.AddrPortFrom(address, uint16(at.Port)).String())
		if failure == nil {
			listeners = append(listeners, listener)
		} else if err == nil {
			err = failure
		}
	}
	if len(listeners) > 0 {
		err = nil
	}
	return listeners, err
}

func listenOnSocket(ctx context.Context, path string, options peer.Options) ([]net.Listener, error) {
	if options.UnlinkSockets {
		_ = syscall.Unlink(path) // else the next step says what is in the way
	}
	mode := 0o777 &^ options.SocketMask
	// The daemon has one umask for all. Linux takes the file's mode from the socket, so it is never too wide.
	listen := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), uint32(mode)) })
	}}
	listener, err := listen.Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		listener.Close()
		return nil, err
	}
	return []net.Listener{listener}, nil
}
