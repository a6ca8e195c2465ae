package bridge

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/descriptors"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/textfile"
)

//go:embed python/pinhop_bridge/*.py
var controllerSource embed.FS

// helper is the Python that has imported Ansible. It forks a worker for each conversation that is under way.
type helper struct {
	caller  config.Caller
	program string // one of Ansible's commands, or ""

	mu      sync.Mutex
	door    *net.UnixConn // takes the socket of each new worker
	problem error         // why it did not start
	cmd     *exec.Cmd
	dir     string // has its source, and what it prints
	idle    []*worker
}

type worker struct {
	net.Conn
	lines *bufio.Reader
	pid   int // once it has said it
}

var (
	pythonLine    = lazyregexp.New(`^#! ?(/\S*/python[\d.]*)( -\w+)*\s*\n`)
	pythonVersion = lazyregexp.New(`(?m)^ *python version = .* \((/.*)\)$`)
)

// python returns the interpreter that Ansible is installed in.
func (h *helper) python(ctx context.Context) (string, error) {
	path := h.program
	if script, _ := textfile.Bytes(path); pythonLine().Match(script) { // if it cannot be read, running it says why
		return string(pythonLine().FindSubmatch(script)[1]), nil
	}
	printed, err := program.Output(ctx, h.caller, config.File{Path: path, Name: path, Trusted: true}, "--version")
	if found := pythonVersion().FindStringSubmatch(printed); found != nil {
		return found[1], nil
	}
	return "", errors.Join(err, fault.At(path, "cannot tell which Python this Ansible runs in"))
}

func (h *helper) startLocked(ctx context.Context) error {
	python, err := h.python(ctx)
	if err != nil {
		return err
	}
	cannotWrite := func(err error) error {
		return fault.At(os.TempDir(), "cannot write the helper for Ansible's modules and plugins: %v", textfile.Reason(err)).
			WithHint("make room there, or name another folder in TMPDIR")
	}
	if h.dir, err = os.MkdirTemp("", "pinhop-bridge-"); err != nil {
		return cannotWrite(err)
	}
	source, _ := fs.Sub(controllerSource, "python") // the name is a constant
	log, err := os.Create(filepath.Join(h.dir, "log"))
	if err := errors.Join(err, os.CopyFS(h.dir, source)); err != nil {
		return cannotWrite(err)
	}
	defer log.Close()
	door, theirs, err := descriptors.SocketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	// The folder takes the place of the current one on Python's path, where a project's file could hide a library.
	h.cmd = exec.Command(python, "-c", "import sys; sys.path[0] = sys.argv.pop(); import pinhop_bridge.__main__", h.dir)
	h.cmd.Dir, h.cmd.Env = h.caller.Dir, append(slices.Clone(h.caller.Env), "ANSIBLE_LOCAL_TEMP="+h.dir, "PYTHONUTF8=1")
	h.cmd.Stdout, h.cmd.Stderr, h.cmd.ExtraFiles, h.cmd.SysProcAttr = log, log, []*os.File{theirs}, &syscall.SysProcAttr{Setsid: true}
	if err := h.cmd.Start(); err != nil {
		return errors.Join(fault.New("cannot start %s for Ansible's modules and plugins: %v", python, err), door.Close())
	}
	h.door = door
	return nil
}

// take returns a worker that waits for a request.
func (h *helper) take(ctx context.Context) (*worker, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.idle); n > 0 {
		w := h.idle[n-1]
		h.idle = h.idle[:n-1]
		return w, nil
	}
	if h.door == nil && h.problem == nil {
		h.problem = h.startLocked(ctx)
	}
	if h.problem != nil {
		return nil, h.problem
	}
	ours, theirs, err := descriptors.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	_, _, _ = h.door.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(theirs.Fd())), nil) // if it has died, the worker's silence tells
	return &worker{Conn: ours, lines: bufio.NewReaderSize(ours, 64<<10)}, nil
}

func (h *helper) giveBack(w *worker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.idle = append(h.idle, w)
}

// died explains a worker's silence by the last that Python has printed.
func (h *helper) died() error {
	err := fault.New("the helper that runs Ansible's plugins has died").WithHint("pinhop works with ansible-core 2.14 to 2.20")
	if log, openErr := os.Open(filepath.Join(h.dir, "log")); openErr == nil {
		defer log.Close()
		_, _ = log.Seek(-2048, io.SeekEnd) // a short one is read from its start
		said, _ := io.ReadAll(log)
		lines := strings.Split(string(bytes.TrimSpace(said)), "\n")
		err = err.WithDetail("%.300s", lines[len(lines)-1])
	}
	return err
}

func (h *helper) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.idle {
		w.Close()
	}
	if h.door != nil {
		h.door.Close()
		_ = syscall.Kill(-h.cmd.Process.Pid, syscall.SIGTERM) // with any plugin that is still at work
		stubborn := time.AfterFunc(time.Second, func() { _ = h.cmd.Process.Kill() })
		_ = h.cmd.Wait() // it ends by the signal
		stubborn.Stop()
	}
	if h.dir != "" {
		os.RemoveAll(h.dir)
	}
	h.door, h.idle, h.problem = nil, nil, errors.New("the run is over")
}
