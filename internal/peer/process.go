// Package peer finds out about the process at the other end of a socket: its user, folder, environment
// and terminal and, if it is OpenSSH's client, what it was told to do. It may import config and unwrap.
package peer

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/unwrap"
)

// Process is a process of this user's, as it was when it was looked at.
type Process struct {
	PID     int
	Program string
	Args    []string
	// Caller has only its folder, and the environment with which it started.
	Caller config.Caller
}

// status is what the system knows of a process's family and terminal.
type status struct {
	parent     int
	terminal   uint64 // the device of its controlling terminal, or zero
	background bool   // another job has that terminal
}

// Of returns the process that connected a socket.
func Of(socket *net.UnixConn) (*Process, error) {
	pid, err := query(socket, connector)
	if err != nil {
		return nil, err
	}
	return find(pid)
}

// UID returns the user at the other end of a socket, whichever end this is.
func UID(socket *net.UnixConn) (int, error) { return query(socket, owner) }

func query(socket *net.UnixConn, get func(fd int) (int, error)) (id int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(fd uintptr) { id, err = get(int(fd)) })
	return id, errors.Join(closed, err)
}

func find(pid int) (*Process, error) {
	p := &Process{PID: pid}
	if err := p.read(); err != nil {
		return nil, err
	}
	p.Caller.Env = unwrap.Env(p.Caller.Env)
	return p, nil
}

// Parent returns the process that started p.
func (p *Process) Parent() (*Process, error) {
	s, err := statusOf(p.PID)
	if err != nil {
		return nil, err
	}
	return find(s.parent)
}

// Terminal opens p's controlling terminal. It returns nil if there is none that this user may open.
func (p *Process) Terminal() *os.File {
	s, err := statusOf(p.PID)
	if err != nil || s.terminal == 0 {
		return nil
	}
	path := terminalPath(s.terminal)
	if info := new(unix.Stat_t); unix.Stat(path, info) != nil || device(info) != s.terminal {
		return nil
	}
	terminal, _ := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
	return terminal
}

// InBackground reports whether p's terminal is another job's at the moment.
func (p *Process) InBackground() bool {
	s, err := statusOf(p.PID)
	return err == nil && s.terminal != 0 && s.background
}
