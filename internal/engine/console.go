package engine

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/prompt"
	"github.com/pinhop/pinhop/internal/report"
)

// console is the run's terminal: what it is told, and what is asked on it. While a question is open,
// the events wait.
type console struct {
	run            *run
	lines          *bufio.Reader // the standard input, for answers where there is no terminal
	vaultPasswords sync.Map

	mu       sync.Mutex
	reporter report.Reporter
	warned   map[string]bool

	runningMu sync.Mutex
	running   map[*attempt]bool
}

func newConsole(r *run) *console {
	c := &console{run: r, lines: bufio.NewReader(r.Stdin), reporter: &r.text, warned: map[string]bool{}, running: map[*attempt]bool{}}
	r.text.Out, r.text.Errors, r.text.Columns = r.Stdout, r.Stderr, max(columns(r.Stdout), columns(r.Stderr))
	if r.text.Live = columns(r.Stderr) > 0 && columns(r.Stdout) > 0 && r.cfg.Caller.Getenv("TERM") != "dumb"; r.JSON {
		c.reporter = &report.JSON{Out: r.Stdout}
	}
	return c
}

// columns returns the width of a terminal, or zero for anything else.
func columns(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd())) // one that does not know is taken to be of the usual size
	return cmp.Or(width, 80)
}

func (c *console) report(events ...report.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range events {
		if e.Kind == report.Warning && c.warned[e.Text] {
			continue
		} else if e.Kind == report.Warning {
			c.warned[e.Text] = true
		}
		c.reporter.Report(e)
	}
}

// Warn tells of something once.
func (c *console) Warn(message string) {
	if c.run.foresight == nil { // the run will tell, if it comes to that
		c.report(report.Event{Kind: report.Warning, Text: message})
	}
}

// track counts an attempt among what is running, until done is called.
func (c *console) track(a *attempt) (done func()) {
	c.runningMu.Lock()
	defer c.runningMu.Unlock()
	c.running[a] = true
	return func() {
		c.runningMu.Lock()
		defer c.runningMu.Unlock()
		delete(c.running, a)
	}
}

// underWay returns what is running, the longest first.
func (c *console) underWay() (running []report.Running) {
	c.runningMu.Lock()
	defer c.runningMu.Unlock()
	for _, a := range slices.SortedFunc(maps.Keys(c.running), func(a, b *attempt) int { return a.began.Compare(b.began) }) {
		running = append(running, report.Running{Task: a.shown, Host: a.host.name, Delegate: a.shownDelegate(a.outcome), For: time.Since(a.began)})
	}
	return running
}

// watch tells, every second, of tasks that take long, until stop is called.
func (c *console) watch() (stop func()) {
	ctx, cancel := context.WithCancel(c.run.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for sleep(ctx, time.Second) == nil {
			if running := c.underWay(); len(running) > 0 && running[0].For > 2*time.Second {
				c.report(report.Event{Kind: report.Waiting, Running: running})
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *console) hold() (release func()) {
	c.mu.Lock()
	c.run.text.Settle()
	return c.mu.Unlock
}

func (c *console) interactive() bool { return c.run.Stdin != nil && prompt.InForeground(c.run.Stdin) }

// ask puts a question on the terminal or, as Ansible does without one, reads a line of the standard input.
func (c *console) ask(ctx context.Context, question string, secret bool) (string, error) {
	defer c.hold()()
	if terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
		defer terminal.Close()
		return prompt.Line(ctx, terminal, question, secret)
	}
	fmt.Fprintln(c.run.Stderr, question)
	var line string
	read := make(chan error, 1)
	go func() { // ends with the input, or with the program
		var err error
		line, err = c.lines.ReadString('\n')
		read <- err
	}()
	select {
	case err := <-read:
		if err != nil && line == "" {
			return "", fault.New("there is no terminal or input to answer %q", strings.TrimSpace(question))
		}
		return strings.TrimRight(line, "\r\n"), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (c *console) askForDaemon(ctx context.Context, question string, secret bool) (string, error) {
	defer c.hold()()
	return prompt.Person{Caller: c.run.cfg.Caller}.Ask(ctx, question, secret)
}

// askForVault asks for each password once, however often the inventory is read.
func (c *console) askForVault(ctx context.Context, question string, secret bool) (string, error) {
	if typed, ok := c.vaultPasswords.Load(question); ok {
		return typed.(string), nil
	}
	typed, err := c.ask(ctx, question, secret)
	if err == nil {
		c.vaultPasswords.Store(question, typed)
	}
	return typed, err
}
