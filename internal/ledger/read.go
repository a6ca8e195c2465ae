package ledger

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
)

// A Reader gives the entries that a filter lets through, each with its end.
type Reader struct {
	Ledger
	Filter
	// Warn is told of lines that cannot be read, other than those that a crash tore.
	Warn func(error)

	// waiting holds what has been read and not yet given, and open what has no end yet.
	waiting []*Entry
	open    map[string]*Entry
	file    *os.File // the newest
	lines   *bufio.Reader
	partial []byte
	unread  int
}

// Read returns what the ledger holds, oldest first. Close must be called afterwards.
func (r *Reader) Read() ([]*Entry, error) {
	r.open = map[string]*Entry{}
	if err := textfile.CheckFolder(r.dir); err != nil {
		return nil, r.unreadable(err)
	}
	var all []*os.File
	var infos []fs.FileInfo
	for n := range files { // newest first, so that a rotation meanwhile can show a file twice, but hide none
		file, err := os.Open(r.path(n))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, r.unreadable(err)
		}
		info, _ := file.Stat() // it is open
		if slices.ContainsFunc(infos, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			file.Close()
			continue
		}
		all, infos = append(all, file), append(infos, info)
	}
	var err error
	for _, file := range slices.Backward(all) {
		r.turnTo(file)
		err = errors.Join(err, r.catchUp())
	}
	if r.unread > 0 {
		r.Warn(fault.At(r.path(0), "%d lines are damaged, or in a format newer than version %d, and are left out", r.unread, Version))
	}
	entries := r.waiting
	r.waiting = nil
	return r.lastRun(entries), err
}

// Close closes the file that Follow would go on with.
func (r *Reader) Close() { r.turnTo(nil) }

func (r *Reader) unreadable(err error) error {
	return fault.At(r.path(0), "cannot read the ledger: %v", textfile.Reason(err))
}

func (r *Reader) turnTo(file *os.File) {
	if r.file != nil {
		r.file.Close()
	}
	r.file, r.lines, r.partial = file, bufio.NewReader(file), nil
}

// catchUp reads the whole lines that the file has by now.
func (r *Reader) catchUp() error {
	for r.file != nil {
		line, err := r.lines.ReadBytes('\n')
		if r.partial = append(r.partial, line...); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return r.unreadable(err)
		}
		r.take(r.partial)
		r.partial = r.partial[:0]
	}
	return nil
}

func (r *Reader) take(line []byte) {
	const start = `{"version":`
	e := new(Entry)
	err := json.Unmarshal(line, e)
	switch begun := r.open[e.ID]; {
	case err != nil && !json.Valid(line) && bytes.HasPrefix(line, []byte(start[:min(len(start), len(line)-1)])): // torn
	case err != nil || e.Version != Version:
		r.unread++
	case e.Time.IsZero() && begun != nil:
		delete(r.open, e.ID)
		if begun.End = e.End; begun.given {
			begun.given, r.waiting = false, append(r.waiting, begun)
		}
	case !e.Time.IsZero() && r.lets(e):
		if r.waiting = append(r.waiting, e); e.Outcome == Unfinished {
			r.open[e.ID] = e
		}
	}
}

// Follow gives what is written after Read, until ctx ends or give fails. A session that lasts is given
// twice: as Unfinished, and when it has ended.
func (r *Reader) Follow(ctx context.Context, give func(*Entry) error) error {
	for _, e := range r.open {
		e.given = true
	}
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		newest, err := r.successor()
		if err := errors.Join(err, r.catchUp()); err != nil {
			return err
		} else if newest != nil {
			r.turnTo(newest)
		}
		var young []*Entry
		for _, e := range r.waiting {
			if e.Outcome == Unfinished && time.Since(e.Time).Abs() < time.Second {
				young = append(young, e)
			} else if err := give(e); err != nil {
				return err
			} else {
				e.given = true
			}
		}
		r.waiting = young
	}
}

// successor returns the file that came after the one being read, or nil if there is none yet.
func (r *Reader) successor() (*os.File, error) {
	mine, _ := r.file.Stat() // nil without a file
	next := 0
	for n := range files {
		if info, err := os.Stat(r.path(n)); err == nil && os.SameFile(info, mine) {
			next = n - 1
		}
	}
	if next < 0 {
		return nil, nil
	}
	file, err := os.Open(r.path(next))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, r.unreadable(err)
	}
	return file, nil
}
