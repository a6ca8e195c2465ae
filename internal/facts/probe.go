package facts

import (
	"fmt"
	"slices"
	"strings"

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
