package proxy

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/pool"
)

// Status describes one running daemon.
type Status struct {
	PID         int           `json:"pid"`
	Socket      string        `json:"socket"`
	Connections []pool.Status `json:"connections"`
	Goroutines  int           `json:"goroutines,omitempty"`
}

// Status describes the caller's daemons, which after an upgrade may be several. It starts none.
func (c *Client) Status(ctx context.Context) ([]Status, error) {
	return c.tellAll(ctx, wire.Status)
}

// Stop ends the caller's daemons, cutting their sessions, and returns how they stood.
func (c *Client) Stop(ctx context.Context) ([]Status, error) {
	stopped, err := c.tellAll(ctx, wire.Stop)
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for _, daemon := range stopped {
		for running(daemon.Socket) {
			select {
			case <-time.After(2 * time.Millisecond):
			case <-ctx.Done():
				return stopped, fault.New("the daemon with the process ID %d has not exited", daemon.PID)
			}
		}
	}
	return stopped, err
}

func (c *Client) tellAll(ctx context.Context, op wire.Op) ([]Status, error) {
	dir, err := c.Caller.RuntimeDir()
	if err != nil {
		return nil, err
	}
	entries, problems := os.ReadDir(dir)
	all := []Status{}
	for _, entry := range entries {
		socket := filepath.Join(dir, entry.Name())
		if !strings.HasSuffix(socket, socketSuffix) {
			continue
		}
		status, err := c.tell(ctx, socket, op)
		if err == nil {
			all = append(all, status)
		} else if !errors.Is(err, errNoDaemon) {
			problems = errors.Join(problems, err)
		}
	}
	return all, problems
}

func (c *Client) tell(ctx context.Context, socket string, op wire.Op) (Status, error) {
	conn, hello, err := greeted(ctx, socket)
	if err != nil {
		return Status{}, err
	}
	defer conn.Socket.Close()
	m, err := c.converse(ctx, conn, wire.Request{Op: op}, streams{})
	if err != nil {
		return Status{}, err
	}
	return Status{hello.PID, socket, append([]pool.Status{}, m.Result.Connections...), m.Result.Goroutines}, nil
}
