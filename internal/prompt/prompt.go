// Package prompt puts the daemon's questions to a person, on the terminal or through SSH_ASKPASS.
// It may import config.
package prompt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/pinhop/pinhop/config"
)

// Person is whoever started a command.
type Person struct {
	Caller config.Caller
	// Terminal stands in for /dev/tty, in a process that has left its session.
	Terminal *os.File
	// Elsewhere says that this process's own terminal is not the person's.
	Elsewhere bool
}

// Ask returns one line of answer, or an error at once if there is no way to ask.
func (p Person) Ask(ctx context.Context, question string, secret bool) (string, error) {
	terminal := p.Terminal
	if terminal == nil && !p.Elsewhere {
		if opened, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
			defer opened.Close()
			terminal = opened
		}
	}
	askpass, require := p.Caller.Getenv("SSH_ASKPASS"), p.Caller.Getenv("SSH_ASKPASS_REQUIRE")
	useAskpass := askpass != "" && require != "never" && (terminal == nil || require == "force" || require == "prefer")
	if terminal == nil && !useAskpass {
		return "", errors.New("there is no terminal or SSH_ASKPASS")
	}

	unlock, err := p.takeTurn()
	if err != nil {
		return "", err
	}
	defer unlock()
	if !useAskpass {
		return Line(ctx, terminal, "pinhop: "+question, secret)
	}
	cmd := exec.CommandContext(ctx, askpass, question)
	cmd.Dir, cmd.Env, cmd.Stderr = p.Caller.Dir, p.Caller.Env, os.Stderr
	out, err := cmd.Output()
	answer, _, _ := strings.Cut(string(out), "\n")
	return strings.TrimSuffix(answer, "\r"), err
}

// takeTurn keeps the questions of parallel tasks from landing on top of each other.
func (p Person) takeTurn() (unlock func(), err error) {
	dir, err := p.Caller.RuntimeDir()
	if err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "prompt.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { lock.Close() }, nil
}

// Line puts a question on a terminal, and returns the line that is typed.
func Line(ctx context.Context, terminal *os.File, question string, secret bool) (string, error) {
	fd := int(terminal.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// Echo must come back even after Ctrl-C.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer func() { _ = term.Restore(fd, before) }()
	if err := cook(fd, !secret); err != nil {
		return "", err
	}
	fmt.Fprint(terminal, question)
	if secret {
		defer fmt.Fprintln(terminal)
	}

	if err := awaitInput(ctx, fd); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(terminal).ReadString('\n')
	return strings.TrimRight(line, "\r\n"), err
}

func awaitInput(ctx context.Context, fd int) error {
	for ctx.Err() == nil { // select, since poll does not work on macOS's terminals
		var readable unix.FdSet
		readable.Set(fd)
		if n, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{Usec: 100_000}); n > 0 {
			return nil
		} else if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return ctx.Err()
}

// InForeground reports whether a file is a terminal that this process may read.
func InForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// Keys passes on each byte that is typed, Ctrl-C too, without echo, for as long as take returns true.
func Keys(ctx context.Context, terminal *os.File, take func(key byte) bool) error {
	fd := int(terminal.Fd())
	before, err := unix.IoctlGetTermios(fd, getModes)
	if err != nil {
		return err
	}
	defer func() { _ = unix.IoctlSetTermios(fd, setModes, before) }()
	modes := *before
	modes.Lflag &^= unix.ICANON | unix.ISIG | unix.ECHO
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	err = unix.IoctlSetTermios(fd, setModes, &modes)
	for key := make([]byte, 1); err == nil; {
		if err = awaitInput(ctx, fd); err == nil {
			if _, err = terminal.Read(key); err == nil && !take(key[0]) {
				break
			}
		}
	}
	return err
}

// cook makes the terminal deliver whole lines, whatever mode ssh has left it in.
func cook(fd int, echo bool) error {
	modes, err := unix.IoctlGetTermios(fd, getModes)
	if err != nil {
		return err
	}
	modes.Iflag |= unix.ICRNL
	modes.Oflag |= unix.OPOST
	if modes.Lflag |= unix.ICANON | unix.ISIG | unix.ECHO; !echo {
		modes.Lflag &^= unix.ECHO
	}
	return unix.IoctlSetTermios(fd, setModes, modes)
}
