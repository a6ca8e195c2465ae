package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"unicode/utf8"
)

func warn(message string) { fmt.Fprintln(os.Stderr, "pinhop: warning:", message) }

// report prints what has a form for people and one for scripts.
func report(what interface{ Print(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return printJSON(os.Stdout, what)
	}
	return what.Print(os.Stdout)
}

func printJSON(out io.Writer, v any) error {
	encoder := json.NewEncoder(printable{out})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// printable escapes the control characters that JSON lets through. Each write must be whole characters.
type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	for rest := text; ; {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r >= 0x7f && r < 0xa0 })
		if i < 0 {
			_, err := p.Writer.Write(rest)
			return len(text), err
		}
		r, size := utf8.DecodeRune(rest[i:])
		if _, err := fmt.Fprintf(p.Writer, `%s\u%04x`, rest[:i], r); err != nil {
			return 0, err
		}
		rest = rest[i+size:]
	}
}
