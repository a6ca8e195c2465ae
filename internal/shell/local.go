package shell

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// Local supplies processes on the controller. It is safe for concurrent use, and must be Closed.
type Local struct {
	Env []string

	mu     sync.Mutex
	parked map[[2]string][]*localProcess
}

// In returns a Host's Open for processes that start in a folder. None gets a terminal, but one that
// asked for one gets the SIGHUP of a terminal that is closed.
func (l *Local) In(dir string) func(context.Context, Launch) (Process, error) {
	return func(_ context.Context, launch Launch) (Process, error) {
		key := [2]string{dir, launch.Key}
		l.mu.Lock()
		if idle := l.parked[key]; len(idle) > 0 {
			defer l.mu.Unlock()
			l.parked[key] = idle[1:]
			return idle[0], nil
		}
		l.mu.Unlock()
		return l.start(key, launch)
	}
}

// Close ends the processes that are parked.
func (l *Local) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, idle := range l.parked {
		for _, p := range idle {
			p.Close()
		}
	}
	l.parked = nil
}

type localProcess struct {
	*os.File // its input
	home     *Local
	key      [2]string
	note     []byte
	status   int

	outputs []*os.File
	chunks  chan chunk // closed once it has exited and its output has ended
	closed  chan struct{}
	closing sync.Once
	hangUp  func() // or nil
}

type chunk struct {
	data   []byte
	stderr bool
}

func (l *Local) start(key [2]string, launch Launch) (Process, error) {
	var readers, writers []*os.File
	for range 3 {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(append(readers, writers...))
			return nil, err
		}
		readers, writers = append(readers, r), append(writers, w)
	}
	defer closeAll([]*os.File{readers[0], writers[1], writers[2]})
	p := &localProcess{File: writers[0], home: l, key: key, outputs: readers[1:], chunks: make(chan chunk), closed: make(chan struct{})}
	cmd := exec.Command("/bin/sh", "-c", launch.Line)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = key[0], l.Env, readers[0], writers[1], writers[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is pinhop's to handle
	if err := cmd.Start(); err != nil {
		p.Close()
		return nil, err
	}
	exited := make(chan struct{})
	if launch.Terminal {
		p.hangUp = func() {
			select {
			case <-exited:
			default:
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP) // it may have ended just now
			}
		}
	}
	var reading sync.WaitGroup // all end with Close, or with the process
	for i, output := range p.outputs {
		reading.Go(func() { p.read(output, i == 1) })
	}
	go func() {
		_ = cmd.Wait() // the status says it
		p.status = cmd.ProcessState.ExitCode()
		close(exited)
		reading.Wait()
		close(p.chunks)
	}()
	return p, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *localProcess) read(from *os.File, stderr bool) {
	// One can be filled while the other is in use.
	buffers := [2][]byte{make([]byte, 16<<10), make([]byte, 16<<10)}
	for turn := 0; ; turn ^= 1 {
		n, err := from.Read(buffers[turn])
		if err != nil {
			return
		}
		select {
		case p.chunks <- chunk{buffers[turn][:n], stderr}:
		case <-p.closed:
			return
		}
	}
}

func (p *localProcess) Receive() ([]byte, bool, error) {
	select {
	case c, open := <-p.chunks:
		if !open {
			return nil, false, io.EOF
		}
		return c.data, c.stderr, nil
	case <-p.closed:
		return nil, false, os.ErrClosed
	}
}

func (p *localProcess) Status() int  { return p.status }
func (p *localProcess) Note() []byte { return p.note }

func (p *localProcess) Park(note []byte) {
	l := p.home
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.parked == nil {
		l.parked = map[[2]string][]*localProcess{}
	}
	p.note, l.parked[p.key] = note, append(l.parked[p.key], p)
}

func (p *localProcess) Close() error {
	p.closing.Do(func() {
		if close(p.closed); p.hangUp != nil {
			p.hangUp()
		}
		closeAll(append([]*os.File{p.File}, p.outputs...))
	})
	return nil
}
