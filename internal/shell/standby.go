package shell

import (
	"fmt"
	"strings"
)

// Series marks the Commands of one loop. Setting up a command's pipes takes a host twice as long as a short
// command does. So from its second on, a shell sets up the next one's while the answer travels, and stands by.
type Series struct {
	ID   string // empty outside a loop
	Last bool
}

// standby is a command whose text is yet to come. That is read from the shell's own input a byte at a time, so what
// follows is left for the shell. Each of its lines is a comment, in case the shell should get it after all, and
// an empty comment ends it. The text first prints its token after an @, for the marks of its exit.
var standby = relayed(`{ ( unset _text; while IFS= read -r _line || exit; [ "$_line" != "#" ]; do _text="$_text${_line#??}
"; done; eval "$_text" ); echo $?; } 2>&1 | { read -r _token; ` + readVerdict + `
case $_token in @*) ` + afterRelayed(func(words string) string { return `echo "${_token#@} ` + words + `"` }) + `;; esac; }`)

// dismissal ends a standby without a trace.
const dismissal = "#\n"

// canStandBy reports whether a request is quick to read by the byte, and the same to every shell's read.
func canStandBy(req Request) bool {
	const longest = 2 << 10
	return req.Series.ID != "" && req.Size == 0 && len(req.Text) <= longest &&
		!strings.ContainsFunc(req.Text, func(c rune) bool { return (c < ' ' || c > '~') && c != '\n' && c != '\t' })
}

// forStandby returns the text that has a standby run a request's body.
func forStandby(r *reader, body string) string {
	text := fmt.Sprintf(`echo "@%s""%s"; exec </dev/null; %s`, r.token[:8], r.token[8:], toRelays+body)
	return "#:" + strings.ReplaceAll(text, "\n", "\n#:") + "\n" + dismissal
}
