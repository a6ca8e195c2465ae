package pool

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/resolver"
)

// process is a running ProxyCommand or ssh, as a Stream.
type process struct {
	cmd     *exec.Cmd
	program string
	stdin   *os.File
	stdout  *os.File
	exited  chan struct{}

	peeking sync.Mutex
	output  *bufio.Reader // of stdout

	mu     sync.Mutex
	stderr []byte // the end of it
}

func startProcess(command *resolver.Command) (*process, error) {
	cmd := exec.Command(cmp.Or(config.Caller{Env: command.Env}.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+string(command.Line))
	cmd.Dir, cmd.Env, cmd.SysProcAttr = command.Dir, command.Env, &syscall.SysProcAttr{Setpgid: true}
	return spawn(command.Program, cmd)
}

// spawn starts a command that leads a process group of its own.
func spawn(program string, cmd *exec.Cmd) (*process, error) {
	theirIn, ourIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	ourOut, theirOut, err := os.Pipe()
	if err != nil {
		ourIn.Close()
		return nil, err
	}
	defer theirOut.Close()

	p := &process{cmd: cmd, program: program, stdin: ourIn, stdout: ourOut, output: bufio.NewReader(ourOut), exited: make(chan struct{})}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirIn, theirOut, (*stderrTail)(p), time.Second
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, ourIn.Close(), ourOut.Close())
	}
	go func() {
		_ = p.cmd.Wait() // complaint reads the outcome
		close(p.exited)
	}()
	return p, nil
}

type stderrTail process

func (t *stderrTail) Write(data []byte) (int, error) {
	const kept = 1024
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stderr = append(t.stderr, data...)
	t.stderr = t.stderr[max(0, len(t.stderr)-kept):]
	return len(data), nil
}

// speaks waits for the command's first output, and returns false if it ends without any. One that
// stays silent may be waiting for the client to begin.
func (p *process) speaks(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	first := make(chan error, 1)
	p.peeking.Lock()
	go func() { // ends with the command at the latest
		defer p.peeking.Unlock()
		_, err := p.output.Peek(1)
		first <- err
	}()
	select {
	case err := <-first:
		return err == nil
	case <-ctx.Done():
		return true
	}
}

func (p *process) Read(data []byte) (int, error) {
	p.peeking.Lock()
	defer p.peeking.Unlock()
	return p.output.Read(data)
}

func (p *process) Write(data []byte) (int, error) { return p.stdin.Write(data) }

func (p *process) CloseWrite() error { return p.stdin.Close() }

func (p *process) Close() error {
	p.stdin.Close()
	p.stdout.Close()
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		select {
		case <-p.exited:
			return nil
		default:
			_ = syscall.Kill(-p.cmd.Process.Pid, signal) // it may have just exited
			p.wait(2 * time.Second)
		}
	}
	return nil
}

func (p *process) wait(patience time.Duration) (exited bool) {
	select {
	case <-p.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

func commandFailed(place string, hop *resolver.Hop) *failure {
	return cannotConnect(place, "the ProxyCommand from %s failed", hop.From["jumps"])
}

// complaint returns what the command wrote to stderr, and whether it has exited with a failure.
func (p *process) complaint() (lines []string, failed bool) {
	if failed = p.wait(200*time.Millisecond) && p.cmd.ProcessState.ExitCode() > 0; failed {
		lines = []string{p.program + ": " + p.cmd.ProcessState.String()}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for line := range strings.Lines(string(p.stderr)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines, failed
}
