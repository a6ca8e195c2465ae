// Package shell runs scripts and commands on a kept POSIX shell, as the login user or after become.
// It knows nothing of SSH: whoever uses it supplies the process. It may import fault and words.
//
// The shell reads one compound command for each request from its input. Data travels inside that
// command, quoted, and what the request starts gets none of the shell's input. Each answer ends with
// a mark that is random for that request, and is in no argument, file or environment on the host.
// Every request runs in a subshell, so its folder and its variables end with it.
package shell

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/words"
)

// A Process is a command on a host, borrowed until Park or Close.
type Process interface {
	io.WriteCloser
	// Receive returns the next output, or io.EOF once the process has exited. Close interrupts it.
	Receive() (data []byte, stderr bool, err error)
	Status() int
	// Park keeps the process for the next who asks for its key, and Note is then what it was given.
	Park(note []byte)
	Note() []byte
}

// Launch asks for a process that was parked under Key, or else for Line to be run by the login shell.
type Launch struct {
	Key, Line string
	Terminal  bool
}

// Host is where one task runs. It takes a shell on first use, and must be Released. It is not safe
// for concurrent use.
type Host struct {
	Open       func(context.Context, Launch) (Process, error)
	Executable string  // the POSIX shell
	Become     *Become // or nil
	// Env is the task's environment, as NAME=VALUE. It reaches Command and Raw, but not Script.
	Env []string
	// Patience limits the wait for become.
	Patience time.Duration
	// MaxOutput is the most that is kept of each stream of one command. At zero, any output is refused.
	MaxOutput int64

	// purpose tells the shells that are to turn into a Program from the others.
	purpose string
	process Process
	birth   birth
}

// birth is what a shell said when it started, and what has become of it.
type birth struct {
	pid        int
	terminal   bool   // its two streams arrive as one
	otherShell bool   // as ifOtherShell tells
	state      string // a Program's
	series     string // the one whose next item has its relays started
	environ    []string
}

func (b birth) note() []byte {
	fields := []string{strconv.Itoa(b.pid), strconv.FormatBool(b.terminal), strconv.FormatBool(b.otherShell), b.state, b.series}
	return []byte(strings.Join(append(fields, b.environ...), "\x00"))
}

func birthOf(note []byte) birth {
	fields := strings.Split(string(note), "\x00")
	pid, _ := strconv.Atoi(fields[0]) // note wrote it
	return birth{pid: pid, terminal: fields[1] == "true", otherShell: fields[2] == "true", state: fields[3], series: fields[4], environ: fields[5:]}
}

// Release gives the shell back for the next task.
func (h *Host) Release() {
	if h.process != nil {
		h.process.Park(h.birth.note())
		h.process = nil
	}
}

// abandon gives up a shell that is not known to be waiting for the next request.
func (h *Host) abandon() {
	if h.process != nil {
		h.process.Close()
		h.process = nil
	}
}

func (h *Host) take(ctx context.Context) error {
	if h.process != nil {
		return ctx.Err()
	}
	err := h.boot(ctx, false)
	if errors.Is(err, errNeedsTerminal) {
		err = h.boot(ctx, true)
	}
	return err
}

func (h *Host) boot(ctx context.Context, terminal bool) error {
	const rawMode = "stty raw -echo; "
	var printed, said bytes.Buffer
	r := newReader(loginLimit(&printed), loginLimit(&said))
	script := "env -0 2>/dev/null || env; " + r.mark("born $$ "+ifOtherShell) + "; exec " + words.Join(h.Executable)
	launch := Launch{Key: h.Executable + h.Become.key() + h.purpose, Terminal: terminal}
	if launch.Line = h.Become.wrap(h.Executable, r, script); terminal {
		// The shell would prompt if its errors went to a terminal. Sudo may put one of its own between.
		launch.Line = words.Join(h.Executable, "-c", rawMode+h.Become.wrap(h.Executable, r, rawMode+script+" 2>/dev/null"))
	}
	p, err := h.Open(ctx, launch)
	if err != nil {
		return err
	} else if p.Note() != nil {
		h.process, h.birth = p, birthOf(p.Note())
		return nil
	}

	defer context.AfterFunc(ctx, func() { p.Close() })()
	if err = h.begin(p, r, terminal, &printed, &said); err == nil {
		err = r.until(p, func() bool { return len(r.marks) > 1 })
	}
	if err != nil {
		p.Close()
		return lost(ctx, err)
	}
	pid, _, otherShell := strings.Cut(strings.TrimPrefix(r.marks[1], "born "), " ")
	h.process, h.birth = p, birth{terminal: terminal, otherShell: otherShell, environ: parseEnviron(printed.String())}
	h.birth.pid, _ = strconv.Atoi(pid) // without it, nothing can be killed
	return nil
}

// loginLimit bounds what comes before a shell's first request: the login scripts' output, and the environment.
func loginLimit(to io.Writer) io.Writer {
	const most = 4 << 20
	return fault.Limit(to, most, fault.New("the login printed more than %s", fault.Size(most)))
}

const notAgain = "the command may or may not have finished; pinhop does not run it again"

// lost explains why a process stopped answering.
func lost(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if errors.Is(err, io.EOF) {
		return fault.Unreachable("the shell on the host ended in mid-task").WithHint(notAgain)
	}
	return err
}

// bounded returns a writer that refuses more than one stream of a command may have.
func (h *Host) bounded(to io.Writer) io.Writer {
	return fault.LimitOutput(to, h.MaxOutput)
}
