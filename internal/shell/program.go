package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pinhop/pinhop/internal/fault"
)

// A Program is kept on a host like a shell, and began as one. It reads requests, each a line "TOKEN SIZE" and that
// many bytes, and prints for each an answer that ends with the line "TOKEN done".
type Program struct {
	// State is what its last user left. It is empty if the program is new, and must not be once it is released.
	State string

	host *Host
	own  Host
}

// Keep returns the program that was released under key, or else a shell for Start. It must be Released.
func (h *Host) Keep(ctx context.Context, key string) (*Program, error) {
	h.Release() // the server may allow one session only
	p := &Program{host: h, own: *h}
	p.own.purpose = " " + key
	err := p.own.take(ctx)
	p.State = p.own.birth.state
	return p, err
}

// Start runs shell text that is to exec the program, which must first print the line "TOKEN done".
func (p *Program) Start(ctx context.Context, text func(token string) string) error {
	_, err := p.exchange(ctx, func(token string) []byte { return []byte("{ " + text(token) + "\nexit; }\n") })
	return err
}

// Ask returns the answer to a request. If ctx ends, what the program has started is killed.
func (p *Program) Ask(ctx context.Context, request []byte) ([]byte, error) {
	return p.exchange(ctx, func(token string) []byte { return append(fmt.Appendf(nil, "%s %d\n", token, len(request)), request...) })
}

func (p *Program) exchange(ctx context.Context, request func(token string) []byte) ([]byte, error) {
	var answer, stderr bytes.Buffer
	r, process := newReader(p.own.bounded(&answer), p.own.bounded(&stderr)), p.own.process
	unwatch := context.AfterFunc(ctx, func() { process.Close() })
	_, _ = process.Write(request(string(r.token))) // if it failed, reading tells why
	err := r.until(process, func() bool { return r.has("done") })
	if !unwatch() || err != nil {
		p.own.abandon()
	}
	switch {
	case err == nil:
		return answer.Bytes(), nil
	case ctx.Err() != nil:
		p.host.kill(ctx, p.own.birth.pid)
	case errors.Is(err, io.EOF):
		return nil, quoting(fault.New("it ended with the status %d", process.Status()), answer.String()+stderr.String())
	}
	return nil, lost(ctx, err)
}

// Release keeps the program for the next task, if it has a State.
func (p *Program) Release() {
	if p.own.birth.state = p.State; p.State == "" {
		p.own.abandon()
	}
	p.own.Release()
}
