package proxy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/mux"
	"github.com/pinhop/pinhop/internal/stdio"
)

// terminal does for a client at a ControlPath what ssh does for its own terminal.
type terminal struct {
	*control
	relay *relay
	file  *stdio.File
	modes string
}

var errEscaped = errors.New("the user ended the session")

func newTerminal(c *control, r *relay, file *stdio.File) *terminal {
	return &terminal{c, r, file, file.Modes()}
}

// attach asks the host for a terminal, and returns typed less its escape sequences.
func (t *terminal) attach(asked mux.Session, typed io.Reader) (io.Reader, error) {
	// ssh passes its SIGWINCH on to the master, which cannot tell whose it was.
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	size := t.file.Size()
	granted, err := t.relay.request("pty-req", true, append(append(
		ssh.Marshal(struct{ Term string }{asked.Term}), ssh.Marshal(size)...), ssh.Marshal(struct{ Modes string }{t.modes})...))
	if !granted {
		if signal.Stop(resized); err == nil {
			t.warn(fmt.Sprintf("%q gives no terminal", t.req.Name))
			err = t.socket.NoTerminal()
		}
		return typed, err
	}
	go func() {
		defer signal.Stop(resized)
		for {
			select {
			case <-t.ctx.Done():
				return
			case <-resized:
			}
			if now := t.file.Size(); now != size && now != (stdio.Size{}) {
				size = now
				t.relay.send("window-change", ssh.Marshal(size))
			}
		}
	}()
	if asked.Escape < 0 {
		return typed, nil
	}
	return stdio.WithoutEscapes(typed, byte(asked.Escape), func(key byte) bool { return t.escape(byte(asked.Escape), key) }), nil
}

// escape reports whether key makes an escape sequence.
func (t *terminal) escape(char, key byte) bool {
	const suspend = 'Z' - '@'
	switch key {
	case '.':
		t.cut(errEscaped)
	case 'B':
		t.relay.send("break", ssh.Marshal(struct{ Milliseconds uint32 }{1000}))
	case '?':
		t.say(strings.ReplaceAll("~.  ends the session\n~B  sends a break\n~~  sends a ~\nEach counts only at the start of a line.", "~", string(rune(char))))
	case suspend, '&', '#', 'C', 'R', 'V', 'v':
		t.say("pinhop: that escape needs ssh's own connection; use `ssh -S none`")
	default:
		return false
	}
	return true
}

// politeInput reads a client's stdin, but not a terminal that the shell has taken back. The system would
// stop ssh from that, and does not stop the daemon.
type politeInput struct {
	file *stdio.File
	*control
}

func (p politeInput) Read(data []byte) (int, error) {
	for p.file.IsTerminal() && p.file.AwaitInput() == nil && p.client.InBackground() {
		time.Sleep(50 * time.Millisecond)
	}
	return p.file.Read(data)
}
