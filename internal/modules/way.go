package modules

import (
	"context"

	"github.com/pinhop/pinhop/internal/shell"
)

// Way is what modules need of the way to a task's host, beyond a shell there.
type Way interface {
	// OnController reports whether the task's connection is local. A guard that refuses it is an error.
	OnController(ctx context.Context) (bool, error)
	// Fact returns a fact, named without "ansible_", of the host that the task runs on, or "" if it has not been gathered.
	Fact(name string) string
	// Peer returns the play's host as seen from where rsync runs, or nil if that is the same machine.
	// Overrides are connection variables that beat all others.
	Peer(ctx context.Context, overrides map[string]string) (*Peer, error)
}

// Peer is the far end of an rsync.
type Peer struct {
	// Become is how the task would turn into another user there, or nil.
	Become *shell.Become
	// These are what an ssh needs that is not pinhop's. Only Address is never empty. Args is shell text.
	Address, Port, User, KeyFile, Password, Args string

	// Controller is where rsync is to run, and must be released. It is nil if that is a remote delegate.
	// Its Env and MaxOutput are for the module to set.
	Controller *shell.Host
	// Hold, which is set along with Controller, logs in by the peer's route. It returns a program that takes
	// that route in place of ssh, given the variables in env, until release is called.
	Hold func(ctx context.Context) (program string, env []string, release func(), err error)
}
