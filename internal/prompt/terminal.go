package prompt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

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
