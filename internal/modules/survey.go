package modules

import (
	"fmt"
	"strings"

	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/words"
)

// A survey gathers, in one round trip, all that a module needs to know to decide what to change.
//
// Its answer is a series of records, each a NUL and a kind, and then each field after a NUL. A path may
// be asked about whether or not it exists.
type survey struct {
	text strings.Builder
	// flags asks for lsattr's view of every path.
	flags bool
	// hashes says that the text calls _sum.
	hashes bool
	// input, if set, is what the text can read. It is text or a local file.
	input *source
}

// The root always exists, and so tells a stat that does not work from paths that are missing.
// BusyBox lacks readlink -m, and its -f takes a link that leads nowhere as relative to the current folder.
const lookFunction = `_context=; [ ! -e /sys/fs/selinux/enforce ] || _context=%C
_format="` + statFormat + `"
_chase() {
	_hops=0
	while [ -L "$_real" ] && [ ! -e "$_real" ]; do
		[ $((_hops += 1)) -le 40 ] || return
		_found=$(readlink "$_real" && echo .); case $_found in /*) _real=${_found%??};; *) _real=${_real%/*}/${_found%??}; esac
		_found=
	done
	_found=$(readlink -f "$_real" && echo .) || case $_real in /*) _found=$_real..;; *) _found=$PWD/$_real..; esac
}
_look() {
	for _path; do
		_real=$_path
		if [ -L "$_path" ]; then
			_found=$(readlink -m "$_path" && echo .) || _chase; _real=${_found%??}
			printf '\0link\0%s\0%s\0' "$_path" "$_real"; readlink "$_path"; printf '\0'; stat -L -c "$_format" "$_path" 2>&3
		fi 3>&2 2>/dev/null
		if [ "$_flags" ] && [ -e "$_real" ]; then printf '\0flags\0%s\0' "$_path"; lsattr -d "$_real" 2>/dev/null; fi
	done
	_seen=$(stat -c "$_format" "$@" /); printf '\0stat\0%s\n' "$_seen"
}
`

// A name that the tools would escape, or that would span lines, gets a run of its own.
const sumFunction = `_sum() {
	_tool=$1 _index=0 _plain=; shift
	for _path; do
		_index=$((_index + 1)); [ -f "$_path" ] && [ -r "$_path" ] || continue
		command -v $_tool >/dev/null || { printf '\0lacks\0%s' $_tool; return; }
		case $_path in
		*[[:cntrl:]]*|*\\*) printf '\0sum\0%s\0%s\0' $_tool "$_path"; $_tool <"$_path";;
		*) _plain="$_plain \"\${$_index}\""
		esac
	done
	[ -z "$_plain" ] || { printf '\0sums\0%s\0' $_tool; eval "$_tool $_plain"; }
}
`

func (s *survey) addf(format string, args ...any) { fmt.Fprintf(&s.text, format+"\n", args...) }

// look asks what is at paths, and where those that are links lead.
func (s *survey) look(paths ...string) {
	for _, list := range operandLists(paths) {
		s.addf("_look %s", list)
	}
}

// lookAbove asks for the lineage of a path, if it is missing.
func (s *survey) lookAbove(path string) {
	s.addf("[ -e %s ] || {", operand(path))
	s.look(lineage(path)...)
	s.addf("}")
}

// sum asks for the checksums of those paths that lead to readable files.
func (s *survey) sum(algorithm string, paths ...string) {
	s.hashes = true
	for _, list := range operandLists(paths) {
		s.addf("_sum %ssum %s", algorithm, list)
	}
}

// note asks for what shell text prints, which must hold no NUL.
func (s *survey) note(name, text string) { s.addf(`printf '\0note\0%s\0'; %s`, name, text) }

// require ends the survey, and has the module decline, unless a shell test passes.
func (s *survey) require(test, reason string) {
	s.addf(`{ %s; } || { printf '\0note\0declined\0%%s' %s; exit; }`, test, words.Join(reason))
}

// read asks for what shell text prints, whatever that is. It must be the last question.
func (s *survey) read(text string) { s.addf(`printf '\0content\0'; %s`, text) }

// walk asks for all that lies below a path that leads to a folder, without following the links there.
// With a twin, it also asks for the same names below that, and for the SHA-1 of both.
func (s *survey) walk(folder, twin string) {
	more := ""
	if twin != "" {
		s.hashes = true
		more = `; _sum sha1sum "$@"; ` + lookIn(twin) + ` && _sum sha1sum "$@"`
	}
	s.descend(folder, "find . -mindepth 1", more)
}

func lookIn(folder string) string {
	return fmt.Sprintf(`cd "$_start" && cd -P %s && printf '\0in\0%%s' %s && _look "$@"`, operand(folder), words.Join(spelling(folder)))
}

// descend is a walk of what a find command selects in a folder. More is shell text to run for each batch of names.
func (s *survey) descend(folder, finder, more string) {
	text := lookIn(folder) + `; printf '\0walked'` + more
	s.addf(`[ ! -d %[1]s ] || (export _start="$PWD"; cd -P %[1]s && %[4]s -exec sh -c %[2]s sh {} +) || printf '\0partial\0%%s' %[3]s`,
		operand(folder), words.Join(s.functions()+text+"; :"), words.Join(folder), finder)
	s.addf(`printf '\0in\0'`)
}

func (s *survey) functions() string {
	text := "_flags=\n" + lookFunction
	if s.flags {
		text += "_flags=1\n"
	}
	if s.hashes {
		text += sumFunction
	}
	return text
}

func (s *survey) script() string { return s.functions() + s.text.String() }

func (c *Call) survey(s *survey) (*view, error) {
	request := shell.Request{Text: s.script()}
	if s.input != nil {
		content, err := s.input.open()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		request.Input, request.Size = content, s.input.size
	}
	ran, err := c.Host.Script(c.Ctx, request)
	if err != nil {
		return nil, err
	}
	v, err := parseView(ran)
	if err == nil && v.notes["declined"] != "" {
		return nil, Declined{Reason: v.notes["declined"]}
	}
	return v, err
}
