// Package descriptors shares out the files that a process may have open, and makes sockets for its children.
// It imports nothing else from pinhop.
package descriptors

import (
	"math"
	"syscall"
)

// ForIdling returns how many may go to one kind of thing that is kept only in case it is needed again.
func ForIdling() int {
	limit := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // without it, there is none to keep to
	return max(1, int(min(limit.Cur, math.MaxInt32)/5))
}
