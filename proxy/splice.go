package proxy

import (
	"context"
	"net"
	"time"

	"github.com/pinhop/pinhop/internal/pump"
	"github.com/pinhop/pinhop/pool"
)

// splice copies both ways, passing on the end of each. It returns when both have ended, or when one has
// and its sender is gone altogether. The caller then closes the streams, which ends the copies.
func splice(ctx context.Context, a, b pool.Stream) {
	ended := make(chan pool.Stream, 2)
	carry := func(to, from pool.Stream) {
		_ = pump.Copy(to, from) // what the other way has in store is still due
		_ = to.CloseWrite()
		ended <- from
	}
	go carry(a, b)
	go carry(b, a)

	select {
	case quiet := <-ended:
		awaitRest(ctx, quiet, ended)
	case <-ctx.Done():
	}
}

// awaitRest returns when the copy to a stream that has no more to say has ended, or that stream is gone.
func awaitRest(ctx context.Context, quiet pool.Stream, ended <-chan pool.Stream) {
	left := make(chan bool, 1)
	for check := time.Tick(time.Second); ; {
		select {
		case <-ended:
			return
		case <-ctx.Done():
			return
		case <-check:
			check = nil
			go func() { left <- gone(quiet) }() // which waits its turn behind a write
		case yes := <-left:
			if yes {
				return
			}
			check = time.Tick(time.Second)
		}
	}
}

// gone reports whether the other end of a stream has closed it, and not just ended its output.
func gone(stream pool.Stream) bool {
	switch stream := stream.(type) {
	case interface{ Closed() bool }:
		return stream.Closed()
	case net.Conn:
		_, err := stream.Write(nil)
		return err != nil
	}
	return false
}
