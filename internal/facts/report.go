package facts

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// report is what a host answered, and the facts that have been made of it so far.
type report struct {
	Request
	env     *value.Map
	parts   []part
	files   map[string][]string // the lines of each that has any
	present map[string]bool     // paths and programs
	facts   *value.Map
}

type part struct{ name, text string }

func (r *report) read(printed, mark string) {
	for _, text := range strings.Split(strings.ToValidUTF8(printed, "?"), "\n"+mark+" ")[1:] {
		name, text, _ := strings.Cut(text, "\n")
		r.parts = append(r.parts, part{name, text})
	}
	r.files, r.present = map[string][]string{}, map[string]bool{}
	for line := range strings.Lines(r.part("files")) {
		if path, text, ok := strings.Cut(strings.TrimSuffix(line, "\n"), ":"); ok {
			r.files[path] = append(r.files[path], text)
		}
	}
	for path := range strings.Lines(r.part("present")) {
		r.present[strings.TrimSuffix(path, "\n")] = true
	}
}

func (r *report) has(name string) bool {
	return slices.ContainsFunc(r.parts, func(p part) bool { return p.name == name })
}

func (r *report) part(name string) string {
	for _, p := range r.parts {
		if p.name == name {
			return p.text
		}
	}
	return ""
}

// file returns a file without the white space around it, or "" if it could not be read.
func (r *report) file(path string) string {
	return strings.TrimSpace(strings.Join(r.files[path], "\n"))
}

// set adds names and values, which take turns, to the facts.
func (r *report) set(pairs ...any) { r.facts.Update(value.MapOf(pairs...)) }
