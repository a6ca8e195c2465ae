package facts

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// A probe is something to ask of the host. Each program costs a fork on every host in every play, so
// one grep prints all files, and builtins do what they can.
type probe struct {
	files    string // shell words: files to print
	paths    string // shell words: paths to test for
	programs string // names to look for on the PATH
	// script starts each part of its output with `_part NAME`. It may add to $_files.
	script string
}

// script returns the shell text for some families. Mark is random, so no file can pass for the start of a part.
func (r *report) script(chosen []*family, exports, mark string) string {
	probes := []*probe{unameProbe}
	for _, f := range chosen {
		for _, p := range f.probes {
			if !slices.Contains(probes, p) {
				probes = append(probes, p)
			}
		}
	}
	var all probe
	for _, p := range probes {
		all = probe{all.files + " " + p.files, all.paths + " " + p.paths, all.programs + " " + p.programs, all.script + p.script + "\n"}
	}
	locale := "unset LC_ALL"
	if text, set := r.env.Value("LC_ALL").(string); set {
		locale = "LC_ALL=" + words.Join(text)
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	// What grep leaves out makes up most of /proc/cpuinfo.
	return fmt.Sprintf(`exec 2>/dev/null; _ours=$PATH:/sbin:/usr/sbin
%s_theirs=$PATH PATH=$_ours LC_ALL=C _files= _ifs=$IFS _facts=%s _timeout=%d
_as_task() { PATH=$_theirs; %s; }
_part() { printf '\n%s %%s\n' "$1"; }
_has() { command -v "$1" >/dev/null; }
_has grep || exit
%s_part present
for _p in %s; do [ -e "$_p" ] && printf '%%s\n' "$_p"; done
for _p in %s; do _has "$_p" && echo "$_p"; done
_part files
grep -asvE '^(flags|bugs|vmx flags|Features|address sizes|power management)[[:space:]]*:' /dev/null $_files %s
_part end`, exports, words.Join(r.Path), max(1, r.Timeout), locale, mark, all.script, oneLine(all.paths), oneLine(all.programs), oneLine(all.files))
}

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

// row is the words of a line.
type row []string

func rows(text string) (all []row) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 {
			all = append(all, fields)
		}
	}
	return all
}

// at returns a word, or "" if there is none at that place.
func (w row) at(i int) string {
	if i < 0 || i >= len(w) {
		return ""
	}
	return w[i]
}

// after returns the word that follows another, or "".
func (w row) after(word string) string {
	if i := slices.Index(w, word); i >= 0 {
		return w.at(i + 1)
	}
	return ""
}

// number returns zero for what is not one.
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}

// pairs reads lines of KEY, a separator and a value, which may be in quotes.
func pairs(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if key, v, ok := strings.Cut(line, separator); ok {
			found[strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(v), `"'`)
		}
	}
	return found
}

func upTo(text, separator string) string {
	before, _, _ := strings.Cut(text, separator)
	return before
}
