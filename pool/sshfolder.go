package pool

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/config"
)

// sshFolder is the private folder in which the system's ssh runs. ssh closes every descriptor that it
// inherits, so it calls back through named pipes there.
type sshFolder string

// callback is ssh's SSH_ASKPASS and its KnownHostsCommand. It passes on a kind and a text, and prints
// the answer unless that is a refusal. The kind "none" is a notice, and has no answer.
const callback = `#!/bin/sh
printf '%s\000%s\000' "${2-$SSH_ASKPASS_PROMPT}" "$1" >questions
[ "$SSH_ASKPASS_PROMPT" != none ] && IFS= read -r answer <answers && [ -n "$answer" ] && printf '%s\n' "${answer#+}"
`

func newSSHFolder(env []string) (sshFolder, error) {
	parent, err := config.Caller{Env: env}.RuntimeDir()
	if err != nil {
		return "", err
	}
	path, err := os.MkdirTemp(parent, "ssh")
	return sshFolder(path), err
}

func (f sshFolder) path(name string) string { return filepath.Join(string(f), name) }

// pipe makes a named pipe, and opens it both ways, so that neither side waits for the other to come.
func (f sshFolder) pipe(name string) (*os.File, error) {
	if err := unix.Mkfifo(f.path(name), 0o600); err != nil {
		return nil, err
	}
	// With os.OpenFile, Close would not end a Read on macOS.
	fd, err := unix.Open(f.path(name), unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// errNoReply leaves ssh waiting. Told that there is no password, it would send an empty one.
var errNoReply = errors.New("no reply")

// serve has answer reply to each callback. Stop waits for an answer under way; from then on, callbacks fail.
func (f sshFolder) serve(answer func(kind, text string) (string, error)) (stop func(), err error) {
	if err := os.WriteFile(f.path("callback"), []byte(callback), 0o700); err != nil {
		return nil, err
	}
	questions, err := f.pipe("questions")
	if err != nil {
		return nil, err
	}
	answers, err := f.pipe("answers")
	if err != nil {
		return nil, errors.Join(err, questions.Close())
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for in := bufio.NewReader(questions); ; {
			kind, _ := in.ReadString(0) // an error comes again
			text, err := in.ReadString(0)
			if err != nil {
				return
			}
			switch reply, err := answer(strings.TrimSuffix(kind, "\x00"), strings.TrimSuffix(text, "\x00")); {
			case errors.Is(err, errNoReply):
			case err != nil:
				_, _ = io.WriteString(answers, "\n") // fails only once the pipes are closed
			default:
				line, _, _ := strings.Cut(reply, "\n") // ssh takes no more
				_, _ = io.WriteString(answers, "+"+line+"\n")
			}
		}
	}()
	return func() {
		os.Remove(f.path("callback"))
		questions.Close()
		answers.Close()
		<-ended
	}, nil
}
