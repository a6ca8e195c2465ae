package proxy

import (
	"context"
	"errors"

	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// Task is work for one host, within a run that holds its own inventory.
type Task struct {
	// RunID is a random secret of the caller's choice, and equal for the tasks that may share processes.
	// End the run with [Client.Leave].
	RunID string
	// Name and DelegatedBy are as in [Command].
	Name, DelegatedBy string
	// Inventory, if set, is asked for the hosts and their variables, in place of the configured one.
	Inventory resolver.Inventory
	// Title and Source are the task's name and place, for the ledger. They must hold nothing secret.
	Title, Source string
	// Tally, if it and Title are set, is told what each request came to.
	Tally func(Tally)
}

// Tally is what one request came to. Host and HostKey, a fingerprint, are empty unless one was reached.
type Tally struct {
	Host, HostKey string
	Logins        int  // made for this request, those to jump hosts included
	Refused       bool // by a guard
}

func (t Task) streams() streams { return streams{inventory: t.Inventory, tally: t.Tally} }

func (t Task) request(op wire.Op) wire.Request {
	return wire.Request{Op: op, RunID: t.RunID, Name: t.Name, DelegatedBy: t.DelegatedBy, Task: t.Title, Source: t.Source}
}

// Reset makes the next task for this one's route log in afresh.
func (c *Client) Reset(ctx context.Context, t Task) error {
	_, err := c.request(ctx, t.request(wire.Reset), t.streams())
	return err
}

// Hold logs in by a task's route, and returns a ticket by which another process can take that route until release is called.
func (c *Client) Hold(ctx context.Context, t Task) (ticket string, release func(), err error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return "", nil, err
	}
	m, err := c.converse(ctx, conn, t.request(wire.Hold), t.streams())
	if err != nil {
		conn.Socket.Close()
		return "", nil, err
	}
	return m.Result.Ticket, func() { conn.Socket.Close() }, nil
}

// Leave ends the processes that a run has parked, and lets go of the logins that were kept for it. It starts no daemon.
func (c *Client) Leave(ctx context.Context, runID string) error {
	socket, err := Socket(c.Caller)
	if err != nil {
		return err
	}
	conn, _, err := greeted(ctx, socket)
	if errors.Is(err, errNoDaemon) {
		return nil
	} else if err != nil {
		return err
	}
	defer conn.Socket.Close()
	_, err = c.converse(ctx, conn, wire.Request{Op: wire.Leave, RunID: runID}, streams{})
	return err
}
