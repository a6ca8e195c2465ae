package shell

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
)

// Request is shell text to run in a subshell. It can report with `say WORDS`, which must be its own
// and not a user's. Its variables should start with an underscore, or they may replace exported ones.
type Request struct {
	Text string
	// Input, which may be nil, must hold Size bytes. If it breaks off, Text sees an early end of file.
	Input io.Reader
	Size  int64
	// Stdout and Stderr, if set, get the output in place of Result, and must see to a limit themselves.
	Stdout, Stderr io.Writer
	// MaxOutput, if set, is a limit for the output that no setting raises.
	MaxOutput int64
	Series    Series
}

// Result is how a request ended.
type Result struct {
	Status         int // of a Command that a signal ended, minus the signal's number
	Stdout, Stderr string
	Said           []string
}

const (
	// maxInline is the most input that travels inside the request. More takes another round trip and
	// uses up its shell, which must never read what is left over of it.
	maxInline = 256 << 10
	// stragglers is how long the output of a command's background processes is waited for.
	stragglers = time.Second
)

// Script runs pinhop's own shell text, in the C locale. It must leave no process behind.
func (h *Host) Script(ctx context.Context, req Request) (Result, error) {
	req.Text = "export LC_ALL=C\n" + req.Text
	return h.request(ctx, req, false)
}

// Command runs text that starts a user's program, in the task's environment. The program gets pipes
// of its own, so what it leaves running cannot write into the answer to a later request.
func (h *Host) Command(ctx context.Context, req Request) (Result, error) {
	exports, err := h.Exports()
	if err != nil {
		return Result{}, err
	}
	req.Text = exports + req.Text
	return h.request(ctx, req, true)
}

func (h *Host) request(ctx context.Context, req Request, foreign bool) (Result, error) {
	if strings.Contains(req.Text, "\x00") {
		return Result{}, fault.New("a command or a file's name holds a NUL byte")
	} else if err := h.take(ctx); err != nil {
		return Result{}, err
	}
	var stdout, stderr bytes.Buffer
	out, errors := cmp.Or(req.Stdout, h.bounded(&stdout)), cmp.Or(req.Stderr, h.bounded(&stderr))
	if req.MaxOutput > 0 {
		out = fault.Limit(out, req.MaxOutput, fault.New("the host's answer is longer than %s", fault.Size(req.MaxOutput)))
	}
	r := newReader(out, errors)
	text, err := h.compose(r, req, foreign)
	if err != nil {
		return Result{}, err
	}

	p, streamed := h.process, req.Size > maxInline
	var stopped atomic.Pointer[error] // why the process was closed
	stop := func(why error) {
		stopped.CompareAndSwap(nil, &why)
		p.Close()
	}
	unwatch := context.AfterFunc(ctx, func() { stop(context.Cause(ctx)) })
	var straggling *time.Timer
	var feeding sync.WaitGroup
	defer feeding.Wait() // which ends with the process, so that the caller has its input to itself again
	unfed := streamed
	r.onMark = func(mark string) { // a host may send any mark, at any time and more than once
		switch word, _, _ := strings.Cut(mark, " "); {
		case word == "ready" && unfed:
			unfed = false
			feeding.Go(func() { feed(p, req, stop) })
		case word == "errors":
			r.streams[0].to = errors
		case word == "exit":
			r.streams[0].to = out
		}
		// No clock runs before all of the command's own output is here, however far it lags behind.
		if straggling == nil && r.has("exit") && (h.birth.terminal || r.has("out") && r.has("err")) {
			straggling = time.AfterFunc(stragglers, func() { stop(nil) })
		}
	}
	_, _ = io.WriteString(p, text) // if it failed, reading tells why
	err = r.until(p, func() bool {
		if straggling != nil {
			straggling.Reset(stragglers)
		}
		return r.has("done") && (h.birth.terminal || r.has("quiet"))
	})
	exit, exited := r.find("exit")
	if straggling != nil && !straggling.Stop() || !unwatch() || err != nil || streamed || !exited {
		h.abandon()
	}

	if why := stopped.Load(); err != nil && why != nil {
		err = *why
	}
	if err != nil && !exited && ctx.Err() != nil {
		h.kill(ctx, h.birth.pid)
	}
	if err != nil {
		return Result{}, lost(ctx, err)
	} else if !exited {
		return Result{}, fault.New("the process that waited for the command was killed").WithHint(notAgain)
	}
	result := Result{Status: status(exit), Stdout: stdout.String(), Stderr: stderr.String()}
	for _, mark := range r.marks {
		if said, ok := strings.CutPrefix(mark, "say "); ok {
			result.Said = append(result.Said, said)
		}
	}
	return result, nil
}

// status reads "STATUS", or that and the number of lines that the waiting shell printed.
func status(mark string) int {
	text, count, _ := strings.Cut(mark, " ")
	n, err := strconv.Atoi(text)
	if lines, _ := strconv.Atoi(count); n > 128 && lines > 1 {
		return -(n % 128) // some shells add 256 or 384 to a signal's number
	} else if err != nil {
		return 255
	}
	return n
}

func feed(p Process, req Request, stop func(error)) {
	buffer := make([]byte, 256<<10)
	for left := req.Size; left > 0; {
		n, err := io.ReadFull(req.Input, buffer[:min(left, int64(len(buffer)))])
		if err != nil {
			stop(fault.New("cannot read what was to be sent: %v", err))
			return
		}
		if _, err := p.Write(buffer[:n]); err != nil { // the command has stopped reading, which is its right
			return
		}
		left -= int64(n)
	}
}
