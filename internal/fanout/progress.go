package fanout

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/pool"
)

// progress keeps one line of a terminal up to date. Without columns, it writes nothing.
type progress struct {
	out     io.Writer
	columns int

	// screen is held by whoever writes, and for as long as a question is open.
	screen sync.Mutex
	shown  bool

	mu           sync.Mutex
	running      []string // the longest first
	done, failed int
}

func (p *progress) begin(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = append(p.running, host)
}

func (p *progress) end(host string, outcome Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = slices.DeleteFunc(p.running, func(name string) bool { return name == host })
	if p.done++; outcome != OK {
		p.failed++
	}
}

func (p *progress) line(all int, spent time.Duration) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := fmt.Sprintf("%d of %d done", p.done, all)
	if p.failed > 0 {
		line += fmt.Sprintf(", %d not ok", p.failed)
	}
	if line += fmt.Sprint(" after ", spent.Truncate(time.Second)); len(p.running) > 0 {
		line += "; waiting for " + fault.Printable(strings.Join(p.running, ", "))
	}
	runes := []rune(line)
	return string(runes[:min(len(runes), p.columns-1)])
}

// show draws the line until stop is called.
func (p *progress) show(all int) (stop func()) {
	if p.columns == 0 {
		return func() {}
	}
	stopped, began := make(chan struct{}), time.Now()
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-stopped:
				p.hold()()
				return
			case <-tick:
			}
			p.screen.Lock()
			fmt.Fprint(p.out, "\r", p.line(all, time.Since(began)), "\x1b[K")
			p.shown = true
			p.screen.Unlock()
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

// hold takes the line away until release is called.
func (p *progress) hold() (release func()) {
	if p.screen.Lock(); p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.shown = false
	}
	return p.screen.Unlock
}

// around keeps the line out of the way of what is said to a person.
func (p *progress) around(person pool.Asker) pool.Asker {
	return pool.Asker{
		Ask: func(ctx context.Context, question string, secret bool) (string, error) {
			defer p.hold()()
			return person.Ask(ctx, question, secret)
		},
		Warn: func(message string) {
			defer p.hold()()
			person.Warn(message)
		},
	}
}
