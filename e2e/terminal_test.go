package e2e_test

import (
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/pinhop/pinhop/internal/testbed"
)

// terminal is a command on a terminal of its own.
type terminal struct {
	*os.File
	t    *testing.T
	wait func() error
	mu   sync.Mutex
	seen []byte
}

func onTerminal(t *testing.T, b *bed, argv ...string) *terminal {
	cmd := b.Command(argv...)
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 101})
	testbed.Must(t, err)
	ended := make(chan struct{})
	term := &terminal{File: screen, t: t}
	t.Cleanup(func() {
		screen.Close()
		t.Logf("the terminal shows:\n%s", term.screen())
	})
	go func() {
		defer close(ended)
		for buffer := make([]byte, 4096); ; {
			n, err := screen.Read(buffer)
			term.mu.Lock()
			term.seen = append(term.seen, buffer[:n]...)
			term.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	term.wait = func() error {
		defer func() { <-ended }()
		return cmd.Wait()
	}
	return term
}

func (term *terminal) screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.seen)
}

func (term *terminal) answer(question, answer string) {
	term.t.Helper()
	testbed.Await(term.t, question, func() bool { return strings.Contains(term.screen(), question) })
	_, err := io.WriteString(term, answer)
	testbed.Must(term.t, err)
}
