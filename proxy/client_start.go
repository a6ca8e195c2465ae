package proxy

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/wire"
)

const startPatience = 30 * time.Second

// errNoDaemon covers a missing socket, a stale one, and a daemon that is on its way out.
var errNoDaemon = errors.New("no daemon is listening")

// greeted returns a connection on which a daemon has said hello.
func greeted(ctx context.Context, socket string) (*wire.Conn, *wire.Hello, error) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	plain, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, nil, errors.Join(errNoDaemon, err)
	}
	conn := &wire.Conn{Socket: plain.(*net.UnixConn)}
	stop := context.AfterFunc(ctx, func() { plain.Close() })
	err = checkPeer(conn.Socket)
	var m wire.Message
	if err == nil {
		if m, err = conn.Receive(); err != nil {
			err = errNoDaemon
		}
	}
	switch {
	case !stop():
		err = fault.New("the daemon on %s does not answer", socket).WithHint("kill it, and the next command starts another")
	case m.Failure != nil:
		err = m.Failure
	case err == nil && m.Hello == nil:
		err = fault.New("what listens on %s is no pinhop daemon", socket)
	}
	if err != nil {
		plain.Close()
		return nil, nil, err
	}
	return conn, m.Hello, nil
}

// dial connects to the daemon, and starts it if there is none. Of many clients that find none, one
// starts it and the others wait.
func (c *Client) dial(ctx context.Context) (*wire.Conn, error) {
	socket, err := Socket(c.Caller)
	if err != nil {
		return nil, err
	}
	var turn *os.File
	var exited <-chan struct{}
	starts := 0
	for pause, began := time.Millisecond, time.Now(); time.Since(began) < startPatience; pause = min(pause*3/2, 50*time.Millisecond) {
		conn, _, err := greeted(ctx, socket)
		if !errors.Is(err, errNoDaemon) {
			return conn, err
		}
		switch {
		case turn == nil:
			if turn, err = tryLock(beside(socket, ".start")); err == nil {
				defer turn.Close()
				continue
			} else if !errors.Is(err, errLocked) {
				return nil, cannotPrepare(err)
			}
		case exited == nil && starts == 3:
			return nil, cannotStart(socket)
		case exited == nil && !running(socket):
			if exited, err = c.spawn(socket); err != nil {
				return nil, cannotPrepare(err)
			}
			starts++
		}
		select {
		case <-exited:
			exited = nil
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, cannotStart(socket)
}

// running reports whether a daemon still holds the lock of a socket.
func running(socket string) bool {
	lock, err := tryLock(beside(socket, ".lock"))
	if err == nil {
		lock.Close()
	}
	return errors.Is(err, errLocked)
}

func (c *Client) spawn(socket string) (exited <-chan struct{}, err error) {
	program := c.Program
	if program == "" {
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	log, err := os.OpenFile(beside(socket, ".log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, "daemon", "--on-demand", socket)
	// The daemon outlives this command, so it keeps none of its secrets. Go's own settings pass.
	cmd.Env = []string{}
	for _, name := range []string{"GORACE", "GOCOVERDIR", "GODEBUG"} {
		if text, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+text)
		}
	}
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = "/", log, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its log says why
		close(done)
	}()
	return done, nil
}

func cannotPrepare(cause error) error {
	err := fault.New("cannot start the daemon: %v", cause)
	if errors.Is(cause, syscall.ENOSPC) || errors.Is(cause, syscall.EDQUOT) {
		return err.WithHint("make room there, or name another folder in PINHOP_RUNTIME_DIR")
	}
	return err
}

func cannotStart(socket string) error {
	err := fault.New("the daemon did not start").WithHint("run `pinhop daemon` to see why")
	said, _ := os.ReadFile(beside(socket, ".log")) // it may have said nothing
	for line := range strings.Lines(string(said[:min(len(said), 1024)])) {
		err = err.WithDetail("%s", strings.TrimSpace(line))
	}
	return err
}
