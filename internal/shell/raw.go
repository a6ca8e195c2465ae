package shell

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/pinhop/pinhop/internal/words"
)

// Raw gives a line to the login shell, in a session of its own with a terminal, as Ansible does for
// raw and script. Without become it needs no POSIX shell on the host. Executable, if set, runs the line.
func (h *Host) Raw(ctx context.Context, line, executable string) (Result, error) {
	h.Release() // the server may allow one session only
	var printed, said bytes.Buffer
	r := newReader(h.bounded(&printed), h.bounded(&said))
	if h.Become != nil {
		line = h.Become.wrap(h.Executable, r, wrapped(line, executable))
	} else {
		line = wrapped(line, executable)
	}
	p, err := h.Open(ctx, Launch{Line: line, Terminal: true})
	if err != nil {
		return Result{}, err
	}
	defer p.Close()
	defer context.AfterFunc(ctx, func() { p.Close() })()
	if h.Become != nil {
		if err := h.begin(p, r, true, &printed, &said); err != nil {
			return Result{}, lost(ctx, err)
		}
	}
	if err := r.until(p, func() bool { return false }); !errors.Is(err, io.EOF) {
		return Result{}, lost(ctx, err)
	}
	return Result{Status: p.Status(), Stdout: printed.String(), Stderr: said.String()}, nil
}

func wrapped(line, executable string) string {
	if strings.TrimSpace(executable) == "" {
		return line
	}
	return executable + " " + words.Join("-c", line)
}
