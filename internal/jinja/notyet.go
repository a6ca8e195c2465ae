package jinja

import (
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
)

const notYet = "only a run can tell "

// NotYet returns the error for a value that is looked at ahead of the run that would give it. No default() hides it.
func NotYet(what string) error { return fault.New("%s%s", notYet, what) }

// Awaited returns what NotYet was given, if text holds its error. It goes by text, which is all that some layers pass on.
func Awaited(text string) (what string, found bool) {
	_, rest, found := strings.Cut(text, notYet)
	what, _, _ = strings.Cut(rest, "\n")
	return what, found
}

func (f *failure) awaits() bool { return strings.Contains(f.message, notYet) }

// unsteady comes before a value that another call would not give again.
func (a *args) unsteady(what string) {
	if a.env.Foreseeing != nil && a.env.Foreseeing() {
		a.must(NotYet(what))
	}
}
