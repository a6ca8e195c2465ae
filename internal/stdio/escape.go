package stdio

import (
	"bufio"
	"io"
)

// WithoutEscapes returns what is typed, less ssh's escape sequences: char at the start of a line, and one
// key. Act carries one out, once all before it has been read, or returns false if the key makes none.
func WithoutEscapes(typed io.Reader, char byte, act func(key byte) bool) io.Reader {
	return &escapes{typed: bufio.NewReader(typed), char: char, act: act}
}

type escapes struct {
	typed *bufio.Reader
	char  byte
	act   func(key byte) bool

	midLine, begun bool
}

func (e *escapes) Read(data []byte) (n int, err error) {
	for n < len(data) && (n == 0 || e.typed.Buffered() > 0 && !e.begun) {
		key, err := e.typed.ReadByte()
		if err != nil {
			return n, err
		}
		begun := e.begun
		if e.begun = !begun && !e.midLine && key == e.char; e.begun {
			continue
		}
		if begun && key != e.char {
			if e.act(key) {
				continue
			}
			_ = e.typed.UnreadByte() // it was just read
			key = e.char
		}
		data[n], e.midLine = key, key != '\r' && key != '\n'
		n++
	}
	return n, nil
}
