// Package jinja renders Jinja2 templates as Ansible does. Where ansible-core 2.14 and 2.20 differ, it
// gives 2.20's values and accepts what either accepts. It may import value, vault, pyregex, lazyregexp and words.
//
// A template is compiled once, into closures. Variables are rendered when they are used, and no
// sooner. A result is never rendered again: text in it that looks like a template comes back marked
// Unsafe, so the mark holds through every operation without any of them knowing of it.
//
// Inside the package, a failure travels as a panic of a *failure, and ends at the exported methods.
package jinja

import (
	"errors"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

const (
	maxNesting = 100      // of brackets and statements within one template
	maxLinks   = 2000     // operators and filters in one tag
	maxDepth   = 100      // of variables, macros and includes that use one another
	maxText    = 64 << 20 // bytes in one string
	maxItems   = 1 << 21  // in one list
	maxSteps   = 50_000_000
	loopCost   = 10 // in steps, of one turn of a loop or one call
)

// Vars is a set of variables, as written. It must be comparable. A variable's value may itself be a
// Vars, as hostvars and its members are; the templates in that one are rendered within it.
type Vars interface {
	Get(name string) (e value.Entry, found bool, err error)
	Names() ([]string, error)
}

// Env is what a template can reach beyond its variables. Without a function, it cannot.
type Env struct {
	Decrypt func(value.Vaulted) (string, error)
	// Lookup runs a lookup plugin other than vars, for a template with these variables. It marks
	// as Unsafe the text that it brings in from outside.
	Lookup  func(name string, terms []any, options *value.Map, vars Vars) ([]any, error)
	Plugins Plugins
	Warn    func(error)
	// File returns the template that include, import or extends names, or fs.ErrNotExist.
	File func(name string) (text string, err error)

	// Dir and Getenv are the user's, for the filters and tests on paths.
	Dir    string
	Getenv func(name string) (string, bool)

	// Foreseeing, if it is set and says so, makes random values and the time fail with NotYet.
	Foreseeing func() bool

	// Taint makes Render mark all the text of a result that Unsafe text went into, so that the mark
	// lasts when the result is stored.
	Taint bool
	// Syntax holds what a #jinja2: header could say, for template files.
	Syntax *value.Map
}

// Omit is what a value renders to if it is to be left out.
var Omit any = omitted{}

type omitted struct{}

func (omitted) String() string { return "<<Omit>>" }

// Render returns v with every template in it rendered, and every vault opened. A template that is one
// expression keeps that expression's type. At is where v was written.
func (env *Env) Render(v any, at value.Pos, vars Vars) (rendered any, err error) {
	f := env.start(vars)
	defer catch(&err)
	f.at = place{origin: at}
	return f.export(f.settle((&lazy{raw: v, at: at, view: f.view}).force())), nil
}

func (r *run) export(settled any) any {
	return value.Convert(settled, func(leaf any) any {
		if text, ok := leaf.(string); ok && (r.tainted && r.env.Taint || value.IsTemplate(leaf)) {
			return value.Unsafe(text)
		}
		return leaf
	})
}

// Text renders the contents of a template file.
func (env *Env) Text(source, file string, vars Vars) (text string, err error) {
	f := env.start(vars)
	defer catch(&err)
	t, out := f.file(source, file)
	return t.restoreNewlines(out.text(f)), nil
}

// Value is Text, but a file that prints only one value keeps that value's type, and one that prints nothing is nil.
func (env *Env) Value(source, file string, vars Vars) (v any, err error) {
	f := env.start(vars)
	defer catch(&err)
	t, out := f.file(source, file)
	if _, isText := out.only.(string); isText || out.pieces > 1 || source == "" {
		return t.restoreNewlines(out.text(f)), nil
	}
	return f.export(f.settle(out.only)), nil
}

func (f *frame) file(source, file string) (*template, *output) {
	for _, e := range f.env.Syntax.Entries() {
		if f.at.origin.File = file; !f.syntax.set(e.Name(), value.Str(e.Value)) {
			f.fail("%s cannot be set to that", e.Name())
		}
	}
	if !strings.HasPrefix(source, "#jinja2:") && !slices.ContainsFunc(f.syntax.open[:], func(opening string) bool { return strings.Contains(source, opening) }) {
		return new(template), &output{only: source, pieces: 1} // with its line ends as they are
	}
	t, out := compiled(source, false, f.syntax, value.Pos{File: file}), new(output)
	f.below(value.Pos{File: file}, out).template(t)
	return t, out
}

// IsUndefined reports whether err says that a variable is undefined.
func IsUndefined(err error) bool {
	var f *failure
	return errors.As(err, &f) && f.undefined
}

func (env *Env) start(vars Vars) *frame {
	r := &run{env: env, views: map[Vars]*view{}, syntax: usual}
	return &frame{run: r, view: r.viewOf(vars)}
}
