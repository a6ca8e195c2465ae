package shell

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

// reader takes the marks of one request out of a process's output. A mark is the token, a few words,
// and the end of a line. It may stand anywhere, even in the middle of other output.
type reader struct {
	token   []byte
	streams [2]stream
	marks   []string
	// onMark, if set, hears of each mark before any output that follows it is passed on.
	onMark func(mark string)
}

type stream struct {
	to   io.Writer
	held []byte // may turn out to start a mark
}

const maxMark = 256

func newReader(stdout, stderr io.Writer) *reader {
	return &reader{token: []byte(rand.Text()), streams: [2]stream{{to: stdout}, {to: stderr}}}
}

// mark returns the command that prints a mark. The shell expands its words. The token is in two halves, since sudo
// puts its command line in the environment, and quotes it when it refuses.
func (r *reader) mark(words string) string {
	return fmt.Sprintf(`echo "%s""%s %s"`, r.token[:8], r.token[8:], words)
}

// find returns the rest of the first mark that starts with a word.
func (r *reader) find(word string) (rest string, found bool) {
	if i := slices.IndexFunc(r.marks, func(mark string) bool { return strings.HasPrefix(mark+" ", word+" ") }); i >= 0 {
		return strings.TrimSpace(r.marks[i][len(word):]), true
	}
	return "", false
}

func (r *reader) has(word string) bool {
	_, found := r.find(word)
	return found
}

// until reads for as long as enough says no.
func (r *reader) until(p Process, enough func() bool) error {
	for !enough() {
		data, stderr, err := p.Receive()
		if err != nil {
			return r.flush(err)
		}
		s := &r.streams[0]
		if stderr {
			s = &r.streams[1]
		}
		if err := r.take(s, data); err != nil {
			return err
		}
	}
	return nil
}

// flush passes on what was held back, once no more can come, and returns why none can.
func (r *reader) flush(why error) error {
	for i := range r.streams {
		s := &r.streams[i]
		if _, err := s.to.Write(s.held); err != nil {
			return err
		}
		s.held = nil
	}
	return why
}

func (r *reader) take(s *stream, data []byte) error {
	if len(s.held) > 0 {
		data, s.held = append(s.held, data...), nil
	}
	for {
		start := bytes.Index(data, r.token)
		if start < 0 {
			for start = max(0, len(data)-len(r.token)); !bytes.HasPrefix(r.token, data[start:]); {
				start++
			}
		}
		if _, err := s.to.Write(data[:start]); err != nil {
			return err
		}
		line, rest, whole := bytes.Cut(data[start:], []byte("\n"))
		if len(line) > maxMark || len(r.marks) > maxMark {
			return fault.New("the host's answer is garbled")
		} else if !whole {
			s.held = bytes.Clone(line)
			return nil
		}
		mark := strings.TrimSpace(string(line[len(r.token):]))
		if r.marks, data = append(r.marks, mark), rest; r.onMark != nil {
			r.onMark(mark)
		}
	}
}
