// Package stdio works another process's standard streams and terminal, as ssh would work its own.
// It imports nothing else from pinhop.
package stdio

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// File is a borrowed descriptor.
//
// All who share its open file share its blocking mode too, and a daemon that is killed cannot put that
// back. So the mode is left alone: a pipe or terminal is opened anew where the system can do that, a
// socket is told in each call not to wait, and anything else is read only once it is ready.
type File struct {
	file *os.File
	raw  syscall.RawConn

	terminal, socket bool
	mayBlock         bool // in a system call, which Close cannot interrupt
}

// Borrow takes over a descriptor that was passed on a socket.
func Borrow(fd int) *File {
	var info unix.Stat_t
	_ = unix.Fstat(fd, &info) // a fault shows at the first use
	kind := info.Mode & unix.S_IFMT
	f := &File{terminal: kind == unix.S_IFCHR && term.IsTerminal(fd), socket: kind == unix.S_IFSOCK}
	if !f.terminal && !f.socket && kind != unix.S_IFIFO {
		f.file, f.mayBlock = os.NewFile(uintptr(fd), name), true
	} else if own, ok := reopen(fd, &info); ok {
		unix.Close(fd)
		f.file = os.NewFile(uintptr(own), name)
	} else {
		f.file, f.mayBlock = watch(fd), true
	}
	f.raw, _ = f.file.SyscallConn() // fails only for a nil file
	return f
}

const name = "ssh's stream"

var switching sync.Mutex

// watch has Go's poller watch fd, which it does only if fd is non-blocking at that moment.
func watch(fd int) *os.File {
	switching.Lock() // two descriptors may have one open file
	defer switching.Unlock()
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && flags&unix.O_NONBLOCK == 0 {
		_ = unix.SetNonblock(fd, true) // else it is not watched, and a wait fails
		defer func() { _ = unix.SetNonblock(fd, false) }()
	}
	return os.NewFile(uintptr(fd), name)
}

func (f *File) Read(data []byte) (n int, err error) {
	if !f.socket {
		if f.mayBlock {
			_ = f.AwaitInput() // Read says what is wrong
		}
		return f.file.Read(data)
	}
	if closed := f.raw.Read(func(fd uintptr) bool {
		n, _, err = unix.Recvfrom(int(fd), data, unix.MSG_DONTWAIT)
		return !errors.Is(err, unix.EAGAIN)
	}); closed != nil {
		return 0, closed
	}
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (f *File) Write(data []byte) (written int, err error) {
	if !f.socket {
		return f.file.Write(data)
	}
	if closed := f.raw.Write(func(fd uintptr) bool {
		for err = nil; written < len(data) && err == nil; {
			var n int
			n, err = unix.SendmsgN(int(fd), data[written:], nil, nil, unix.MSG_DONTWAIT)
			written += n
		}
		return !errors.Is(err, unix.EAGAIN)
	}); closed != nil {
		return written, closed
	}
	return written, err
}

// Close ends the reads and writes that wait. It may be called more than once.
func (f *File) Close() error {
	if f.mayBlock && !f.socket {
		go f.file.Close() // which waits for a call in progress, at most until the other end is closed
		return nil
	}
	return f.file.Close()
}

// IsTerminal reports whether f is one.
func (f *File) IsTerminal() bool { return f.terminal }

// AwaitInput returns once a Read would not have to wait.
func (f *File) AwaitInput() error {
	return f.raw.Read(func(fd uintptr) bool {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return n > 0 || err != nil
	})
}

// control is the way to the descriptor that leaves its mode alone.
func (f *File) control(use func(fd int)) {
	_ = f.raw.Control(func(fd uintptr) { use(int(fd)) }) // fails only once f is closed
}
