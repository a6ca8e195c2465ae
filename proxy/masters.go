package proxy

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/descriptors"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/sshblock"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// masters is a daemon's ControlPaths.
type masters struct {
	mu       sync.Mutex
	at       map[string]*master // those that are listening
	swept    map[string]bool    // folders
	watching bool
}

// joinMaster returns the master for the ControlPath of a request at the pinned door, with the caller as
// one of its users. It returns nil if there can be none, and an error if that is worth a warning.
func (d *daemon) joinMaster(req *wire.Request, user string, hop *resolver.Hop) (*master, error) {
	path, err := sshblock.ControlPath(req.Control.Prefix, req.Name, req.Port, user)
	if err != nil {
		return nil, err
	}
	folder := filepath.Dir(path)
	if _, err := os.Stat(filepath.Dir(folder)); err != nil { // as /run/user/UID is, outside a login
		return nil, nil
	}
	if _, err := (config.Caller{Env: []string{"PINHOP_RUNTIME_DIR=" + folder}}).RuntimeDir(); err != nil {
		return nil, fault.Of(err).WithHint("mend that, or write the block again")
	}

	all := &d.masters
	all.mu.Lock()
	defer all.mu.Unlock()
	if m := all.at[path]; m != nil {
		if _, err := os.Lstat(path); err == nil {
			m.join()
			return m, nil
		}
		m.stopLocked() // the folder was cleared
	}
	if len(all.at) >= descriptors.ForIdling() {
		return nil, nil
	}
	if all.at == nil {
		all.at, all.swept = map[string]*master{}, map[string]bool{}
	}
	if removeIfStale(path); !all.swept[folder] {
		all.swept[folder] = true
		d.running.Go(func() { all.sweep(folder) })
	}
	listener, unlink, err := listenAt(path)
	if errors.Is(err, syscall.EADDRINUSE) { // by another daemon
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m := &master{daemon: d, path: path, req: *req, user: user, unlink: unlink, users: 1,
		hops: map[string]*resolver.Hop{}}
	m.req.Caller.Env = nil
	m.program, _ = os.Stat(req.Control.Program) // without it, an upgrade shows only once this one is idle
	m.ctx, m.end = context.WithCancel(d.life)
	m.served(hop)
	all.at[path] = m
	d.clients.Add(1)
	d.running.Go(func() {
		defer d.clients.Add(-1)
		context.AfterFunc(m.ctx, func() { listener.Close() })
		accept(d, listener, m.serve, func(*net.UnixConn) {}) // ssh then takes the pinned door, which says why
		m.stop()
	})
	if !all.watching {
		all.watching = true
		d.running.Go(func() { all.watch(d.life) })
	}
	return m, nil
}

func removeIfStale(path string) {
	if socket, err := net.Dial("unix", path); err == nil {
		socket.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		os.Remove(path)
	}
}

// sweep removes the ControlPaths that a killed daemon has left, since ssh complains of each.
func (all *masters) sweep(folder string) {
	entries, _ := os.ReadDir(folder) // they do no other harm
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket && filepath.Ext(entry.Name()) == "" {
			all.mu.Lock()
			removeIfStale(filepath.Join(folder, entry.Name()))
			all.mu.Unlock()
		}
	}
}

// watch stops the masters that are idle, and those whose block now starts another binary, so that their
// next client starts that one's daemon. It returns when there is no master left.
func (all *masters) watch(ctx context.Context) {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		programs := map[string]fs.FileInfo{}
		all.mu.Lock()
		for _, m := range all.at {
			path := m.req.Control.Program
			if _, seen := programs[path]; !seen {
				programs[path], _ = os.Stat(path) // one that is missing may be on its way
			}
			now := programs[path]
			if m.done(m.program != nil && now != nil && (!os.SameFile(m.program, now) || !now.ModTime().Equal(m.program.ModTime()))) {
				m.stopLocked()
			}
		}
		more := len(all.at) > 0
		all.watching = more
		if all.mu.Unlock(); !more {
			return
		}
	}
}
