// Package prompt puts questions to a person, on the terminal or through SSH_ASKPASS, and reads single keys.
// It may import config.
package prompt

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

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
