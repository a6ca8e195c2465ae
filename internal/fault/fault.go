// Package fault is the shape of every error that a user reads: what happened, the evidence, and
// what to do. It also has the writers that end in such an error at a limit. It imports
// nothing else from pinhop.
package fault

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a message for a person.
type Error struct {
	Summary string
	Details []string
	Hint    string
	// Unreachable is set when the request was sound but the host could not be reached or was lost.
	Unreachable bool
}

// New returns an Error with a formatted summary.
func New(format string, args ...any) *Error {
	return &Error{Summary: fmt.Sprintf(format, args...)}
}

// Unreachable returns an Error about a host that could not be reached or was lost.
func Unreachable(format string, args ...any) *Error {
	return &Error{Summary: fmt.Sprintf(format, args...), Unreachable: true}
}

// At returns an Error about a place, such as FILE:LINE.
func At(place any, format string, args ...any) *Error {
	return New(format, args...).At(place)
}

// Of returns a copy of the Error in err, or else one with its text.
func Of(err error) *Error {
	e := &Error{Summary: err.Error()}
	errors.As(err, &e)
	return &Error{e.Summary, slices.Clone(e.Details), e.Hint, e.Unreachable}
}

// At puts a place before the summary.
func (e *Error) At(place any) *Error {
	e.Summary = fmt.Sprintf("%v: %s", place, e.Summary)
	return e
}

// WithDetail adds one indented line of evidence.
func (e *Error) WithDetail(format string, args ...any) *Error {
	e.Details = append(e.Details, fmt.Sprintf(format, args...))
	return e
}

// WithHint sets the advice that ends the message.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	lines := []string{Printable(e.Summary)}
	for _, detail := range e.Details {
		lines = append(lines, "  "+Printable(detail))
	}
	if e.Hint != "" {
		lines = append(lines, "hint: "+Printable(e.Hint))
	}
	return strings.Join(lines, "\n")
}

// IsUnreachable reports whether err says that a host could not be reached.
func IsUnreachable(err error) bool {
	var e *Error
	return errors.As(err, &e) && e.Unreachable
}

// FirstLine returns an error's message without its details and its hint.
func FirstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// Printable escapes control characters, so that text from a file or a host cannot drive a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// PrintableJSON escapes the control characters that JSON allows in a string, and that a terminal may obey.
func PrintableJSON(text []byte) []byte {
	var out []byte
	for {
		i := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && r < 0xa0 })
		if i < 0 {
			return append(out, text...)
		}
		r, size := utf8.DecodeRune(text[i:])
		out, text = fmt.Appendf(append(out, text[:i]...), `\u%04x`, r), text[i+size:]
	}
}
