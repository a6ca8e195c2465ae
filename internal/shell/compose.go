package shell

import (
	"fmt"
	"io"

	"github.com/pinhop/pinhop/internal/fault"
)

// compose returns what to send for a request, and notes whether it leaves relays started. None of it runs unless all of
// it has arrived.
func (h *Host) compose(r *reader, req Request, foreign bool) (string, error) {
	before, input, after := "", "", ""
	switch {
	case req.Size > maxInline:
		before, input, after = r.mark("ready")+"; ", fmt.Sprintf("head -c %d; ", req.Size), "exit; "
	case req.Size > 0:
		data := make([]byte, req.Size)
		if _, err := io.ReadFull(req.Input, data); err != nil {
			return "", fault.New("cannot read what was to be sent: %v", err)
		}
		input = Print(data)
	}
	var work, next string
	switch body := "say() { " + r.mark("say $*") + "; }\n" + req.Text + "\n"; {
	case h.birth.terminal:
		work = onTerminal(r, input, body)
	case foreign && h.birth.otherShell:
		work = inPipelines(r, fed(input, toRelays+body))
	case foreign:
		if work = relayed(r, input, body); req.Series.ID == "" || req.Series.ID != h.birth.series {
			work = startRelays + work
		} else {
			h.birth.series = ""
		}
		if req.Series.ID != "" && !req.Series.Last && after == "" {
			next, after = req.Series.ID, startRelays
		}
	default:
		work = fed(input, body) + "; " + r.mark("exit $?")
	}
	if h.birth.series != "" {
		before = endRelays + before
	}
	h.birth.series = next
	return "{ " + before + work + "; " + r.mark("quiet") + " >&2; " + r.mark("done") + "; " + after + "}\n", nil
}

// fed runs body in a subshell, on what the commands in input print, if there are any. Each ends in a semicolon.
func fed(input, body string) string {
	if input == "" {
		return "( " + body + ") </dev/null"
	}
	return "{ " + input + "} 2>/dev/null | ( " + body + ")"
}

// The shell that waits for a command says something before the status if, and only if, a signal ended it. So the mark
// has the number of its lines. There are none if that shell was killed. A body redirects its own output, or a Korn
// shell would say there what ended it.
const (
	readVerdict = `_lines=; while read -r _line; do _status=$_line _lines=.$_lines; done`
	exitWords   = "exit $_status ${#_lines}"
)

// waited runs a command, and then some that can use exitWords.
func waited(command, then string) string {
	return `{ ` + command + `; echo $?; } 2>&1 | { ` + readVerdict + `; [ -z "$_lines" ] || { ` + then + `; }; }`
}

// onTerminal has the errors wait in a file, since there is one stream for both.
func onTerminal(r *reader, input, body string) string {
	return `{ _errors=$(mktemp) || exit; ` + waited(fed(input, `exec >&3 2>>"$_errors" 3>&-; `+body),
		r.mark("errors")+`; cat "$_errors"; `+r.mark(exitWords)) + `; rm -f "$_errors"; } 3>&1 | cat`
}
