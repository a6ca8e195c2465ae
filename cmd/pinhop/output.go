package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/pinhop/pinhop/internal/fault"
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

// printable is fault.PrintableJSON as a writer. Each write must be whole characters.
type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	_, err := p.Writer.Write(fault.PrintableJSON(text))
	return len(text), err
}
