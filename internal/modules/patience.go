package modules

import (
	"context"
	"time"
)

// seconds returns an argument that counts them.
func (c *Call) seconds(option string) time.Duration {
	return time.Duration(min(max(c.Args.Int(option), 0), 1<<31)) * time.Second
}

func secondsSince(start time.Time) int64 { return int64(time.Since(start).Seconds()) }

// rest waits, and lets others have the task's shell meanwhile.
func (c *Call) rest(pause time.Duration) error {
	if pause <= 0 {
		return nil
	}
	c.Host.Release()
	select {
	case <-time.After(pause):
		return nil
	case <-c.Ctx.Done():
		return context.Cause(c.Ctx)
	}
}
