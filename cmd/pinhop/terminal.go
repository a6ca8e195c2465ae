package main

import (
	"cmp"
	"os"

	"golang.org/x/term"
)

// screen returns the size of a terminal that can be drawn on, or zeros for any other file.
func screen(file *os.File) (columns, rows int) {
	columns, rows, err := term.GetSize(int(file.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		return 0, 0
	}
	return cmp.Or(columns, 80), cmp.Or(rows, 24)
}

func isScreen(file *os.File) bool {
	columns, _ := screen(file)
	return columns > 0
}

func takesColour(file *os.File) bool { return isScreen(file) && os.Getenv("NO_COLOR") == "" }
