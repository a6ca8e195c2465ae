package main

import (
	"context"
	"errors"
	"os"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/wrap"
	"github.com/pinhop/pinhop/proxy"
)

// rsh is what rsync runs in place of ssh for a synchronize task.
func rsh(ctx context.Context, args []string) error {
	caller, callerErr := self()
	line, err := wrap.RemoteCommand(args)
	if err := errors.Join(callerErr, err); err != nil {
		return exitError{err, statusSSH}
	}
	status, err := newClient(caller).Run(ctx, proxy.Command{
		Ticket: caller.Getenv(wrap.TicketVariable), Line: line, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
	if err != nil {
		status = statusSSH
	}
	return exitError{err, status}
}

// noSSH is what Ansible runs in place of ssh if pinhop's hooks were not loaded.
func noSSH() error {
	return exitError{fault.New("Ansible started without pinhop's hooks, and `pinhop wrap` does not fall back to plain ssh").
		WithHint("something replaced ANSIBLE_CALLBACK_PLUGINS; have it add to that instead"), statusSSH}
}
