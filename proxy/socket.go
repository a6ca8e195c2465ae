package proxy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/peer"
)

const socketSuffix = ".sock"

// build tells this binary from any other, so that each talks only to a daemon of its own kind.
var build = sync.OnceValues(func() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(program)
	if err != nil {
		return "", err
	}
	// Some package managers give all files one time, but then each version has a path of its own.
	sum := sha256.Sum256(fmt.Append(nil, program, info.Size(), info.ModTime().UnixNano()))
	return fmt.Sprintf("%x", sum[:6]), nil
})

// Socket returns the path at which this binary's daemon serves caller.
func Socket(caller config.Caller) (string, error) {
	dir, err := caller.RuntimeDir()
	if err != nil {
		return "", err
	}
	name, err := build()
	if err != nil {
		return "", fault.New("cannot find pinhop's own binary: %v", err)
	}
	return filepath.Join(dir, name+socketSuffix), nil
}

// beside returns the path of a file that belongs to a socket.
func beside(socket, suffix string) string { return strings.TrimSuffix(socket, socketSuffix) + suffix }

// listenAt makes a socket. Unlink removes its file, unless the folder was cleared meanwhile and the one
// there is a successor's.
func listenAt(path string) (listener *net.UnixListener, unlink func(), err error) {
	if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path}); err != nil {
		return nil, nil, err
	}
	listener.SetUnlinkOnClose(false)
	mine, err := os.Stat(path)
	if err != nil {
		listener.Close()
		return nil, nil, err
	}
	return listener, sync.OnceFunc(func() {
		if now, err := os.Stat(path); err == nil && os.SameFile(now, mine) {
			os.Remove(path)
		}
	}), nil
}

var errLocked = errors.New("another process holds the lock")

// tryLock takes a lock that ends with the process, or when the file is closed.
func tryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		if file.Close(); errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, err
	}
	return file, nil
}

// checkPeer refuses a socket whose other end belongs to another user. Both ends call it.
func checkPeer(socket *net.UnixConn) error {
	uid, err := peer.UID(socket)
	if err != nil {
		return err
	}
	if uid != os.Geteuid() {
		return fault.New("the other end of the daemon's socket belongs to the user %d", uid)
	}
	return nil
}
