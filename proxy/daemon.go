// Package proxy is pinhop's daemon, which keeps connections for many processes, and its client. A program
// that shares its connections with no other needs only the packages resolver and pool.
//
// [Serve] runs the daemon for one user on a Unix socket. A [Client] starts one on demand. Every request
// brings its own folder, environment and configuration, so the daemon's own decide nothing.
//
// A request comes in by one of four doors:
//
//   - the API, for [Client.Run] and for the methods that take a [Task];
//   - the tunnel, [Client.Tunnel], which carries bytes to a host's SSH port and leaves the login to its client;
//   - the pinned door, [Client.Pinned], at which the daemon is ssh's server, and relays its sessions and forwards;
//   - a ControlPath, which [Client.Multiplex] has the daemon serve as OpenSSH's master would.
//
// The package may import config, resolver, pool, and the internal packages that neither run nor wrap playbooks.
package proxy

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/rules"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// linger is how long a daemon with no client and no connection waits before it exits.
const linger = 3 * time.Second

type daemon struct {
	resolver *resolver.Resolver
	// aheadResolver has caches of its own, so that no task gets an answer of DNS from before the tasks ahead of it.
	aheadResolver *resolver.Resolver
	pool          *pool.Pool
	life          context.Context // ends with stop
	stop          context.CancelFunc
	running       sync.WaitGroup
	masters       masters
	spare         spare

	clients  atomic.Int64 // connected now; a ControlPath that is served counts as one
	accepted atomic.Int64
	tickets  sync.Map // to ticket
	lent     sync.Map // from *remote.Process to its borrower
	warned   *lru.Cache[[2]string, struct{}]
	judged   *lru.Cache[string, *rules.Memory] // by the run's ID
	// lines reads inventories only to find the line of a variable.
	lines *inventory.Reader
}

// Serve runs the daemon on a socket in a private folder, until ctx ends, a client stops it, or,
// with exitWhenIdle, it has had no client and no connection for a few seconds. Clients look for it at [Socket].
func Serve(ctx context.Context, socket string, exitWhenIdle bool) error {
	lock, err := tryLock(beside(socket, ".lock"))
	if errors.Is(err, errLocked) {
		return fault.New("a daemon is already running on %s", socket).WithHint("end it with `pinhop stop`")
	} else if err != nil {
		return err
	}
	defer lock.Close()
	os.Remove(socket) // with the lock held, any that is there was left by a daemon that was killed
	listener, unlink, err := listenAt(socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	defer unlink()

	d := &daemon{resolver: resolver.New(), aheadResolver: resolver.New(), pool: pool.New(), lines: inventory.NewReader()}
	d.warned, _ = lru.New[[2]string, struct{}](16384) // fails only for a size below one
	d.judged, _ = lru.New[string, *rules.Memory](64)
	ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	d.life = ctx
	d.spare.refill()
	defer d.spare.close()
	d.running.Go(func() {
		<-ctx.Done()
		listener.Close()
		d.pool.Close()
	})
	if exitWhenIdle {
		d.running.Go(func() { d.stopWhenIdle(ctx) })
	}
	accept(d, listener, func(socket *net.UnixConn) { d.serve(ctx, socket) }, turnAway)
	d.running.Wait()
	return nil
}

// admit counts a client in, unless the daemon has just decided to exit, which makes the count negative.
func (d *daemon) admit() bool {
	d.accepted.Add(1)
	return d.clients.Add(1) > 0
}

func (d *daemon) stopWhenIdle(ctx context.Context) {
	const exiting = -1 << 40
	ticker := time.NewTicker(linger / 6)
	defer ticker.Stop()
	since, accepted := time.Now(), d.accepted.Load()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now := d.accepted.Load(); now != accepted || d.clients.Load() > 0 || !d.pool.Empty() {
			since, accepted = time.Now(), now
		} else if time.Since(since) >= linger && d.clients.CompareAndSwap(0, exiting) {
			d.stop()
		}
	}
}
