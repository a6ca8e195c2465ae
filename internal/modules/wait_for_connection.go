package modules

import (
	"context"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
)

func init() {
	register(&Module{Name: "wait_for_connection", run: waitForConnection, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "connect_timeout", Type: argspec.Int, Default: int64(5)}, {Name: "delay", Type: argspec.Int},
		{Name: "sleep", Type: argspec.Int, Default: int64(1)}, {Name: "timeout", Type: argspec.Int, Default: int64(600)},
	}}})
}

func waitForConnection(c *Call) error {
	if c.Check {
		c.set("skipped", true)
		return nil
	}
	start := time.Now()
	if err := c.rest(c.seconds("delay")); err != nil {
		return err
	}
	// What a guard or a bad setting refuses now, no wait will mend.
	if _, err := c.Way.OnController(c.Ctx); err != nil {
		return err
	} else if err := c.Run.Reset(c.Ctx); err != nil && !fault.IsUnreachable(err) {
		return err
	}
	for end := time.Now().Add(c.seconds("timeout")); ; {
		ran, err := c.afresh(":", c.seconds("connect_timeout"), max(time.Until(end), time.Second))
		if c.Ctx.Err() != nil {
			return context.Cause(c.Ctx)
		} else if err == nil && ran.Status != 0 {
			err = failf("exit status %d: %s", ran.Status, strings.TrimSpace(ran.Stdout+ran.Stderr))
		}
		if err != nil {
			if err := c.rest(max(c.seconds("sleep"), shortestPause)); err != nil {
				return err
			}
		}
		if c.set("elapsed", secondsSince(start)); err == nil {
			return nil
		} else if time.Now().After(end) {
			return failf("timed out waiting for ping module test: %s", err.Error()) // failed, and not unreachable
		}
	}
}
