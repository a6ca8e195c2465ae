package modules

import (
	"context"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
)

// session runs a line in a session of its own, on a host that may go away at any moment. Unlike a request
// to a kept shell, it kills nothing when it is given up, so no process of a later boot can be hit.
func (c *Call) session(line string, toConnect, toFinish time.Duration) (shell.Result, error) {
	c.Host.Release()
	host := *c.Host
	host.Open = func(ctx context.Context, launch shell.Launch) (shell.Process, error) {
		if toConnect > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, toConnect, fault.Unreachable("no connection within %v", toConnect))
			defer cancel()
		}
		return c.Host.Open(ctx, launch)
	}
	ctx, cancel := context.WithTimeoutCause(c.Ctx, toConnect+toFinish, fault.Unreachable("no answer within %v", toConnect+toFinish))
	defer cancel()
	return host.Raw(ctx, line, host.Executable)
}

// afresh is session, after a new login.
func (c *Call) afresh(line string, toConnect, toFinish time.Duration) (shell.Result, error) {
	c.Host.Release()
	if err := c.Run.Reset(c.Ctx); err != nil {
		return shell.Result{}, err
	}
	return c.session(line, toConnect, toFinish)
}
