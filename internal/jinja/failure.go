package jinja

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// tag is one {{ }} or {% %} of a template.
type tag struct {
	line int
	text string
}

// place is a tag within a template that was written at origin. A file's origin has no line.
type place struct {
	origin value.Pos
	tag    *tag
}

// A failure is an error, and also the value of what is undefined or could not be rendered. As a
// value it can be held and passed on, and is raised when it is used.
//
// Messages name types and quote no value but a missing key, since any may be a secret.
type failure struct {
	message, hint string
	at            place
	undefined     bool
	// name is the variable or the key that is undefined, in quotes, if it is one.
	name string
	// empty marks the result of an `if` without `else`, which is undefined but reads as "".
	empty bool
	// words, if set, returns Ansible's. Final says that no filter of Ansible's is to be tried in place of the one that failed.
	words func() string
	final bool
}

func (p place) failure(format string, args ...any) *failure {
	return &failure{message: strings.ReplaceAll(fmt.Sprintf(format, args...), "a int", "an int"), at: p}
}

// Unwrap returns the message in its parts.
func (f *failure) Unwrap() error {
	const shown = 120
	pos := f.at.origin
	if pos.Line == 0 && f.at.tag != nil {
		pos.Line = f.at.tag.line
	}
	err := fault.At(pos, "%s", f.message).WithHint("%s", f.hint)
	if f.at.tag != nil {
		err = err.WithDetail("in %.*s", shown, f.at.tag.text)
	}
	return err
}

func (f *failure) Error() string { return f.Unwrap().Error() }

func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = asFailure(cause)
	}
}

func asFailure(cause any) *failure {
	f, ours := cause.(*failure)
	if !ours {
		panic(cause)
	}
	return f
}

// attempt returns the value of do, or the failure that it raised.
func (r *run) attempt(do func() any) (v any) {
	at, depth := r.at, r.depth
	defer func() {
		if r.at, r.depth = at, depth; v == nil {
			if cause := recover(); cause != nil {
				v = asFailure(cause)
			}
		}
	}()
	return do()
}

func (r *run) fail(format string, args ...any) any { panic(r.at.failure(format, args...)) }

// must raises an error from outside the package.
func (r *run) must(err error) {
	if both, ok := err.(reworded); ok { //nolint:errorlint // as below
		f := r.attempt(func() any { r.must(both.error); return nil }).(*failure)
		f.words = both.words
		panic(f)
	} else if inner, ok := err.(*failure); ok { //nolint:errorlint // of a template that a lookup rendered, or from Undefined
		inner.at = cmp.Or(inner.at, r.at)
		panic(inner)
	} else if explained, ok := err.(*fault.Error); ok { //nolint:errorlint // a wrapped one has more to say
		panic(&failure{message: explained.Summary, hint: explained.Hint, at: r.at})
	} else if err != nil {
		r.fail("%v", err)
	}
}

func (r *run) undefined(format string, args ...any) *failure {
	f := r.at.failure(format, args...)
	f.undefined = true
	return f
}
