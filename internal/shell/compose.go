package shell

import (
	"fmt"
	"io"

	"github.com/pinhop/pinhop/internal/fault"
)

// The shell that waits for a command says something before the status if, and only if, a signal ended it. So the mark
// has the number of its lines.
const (
	readVerdict = `_lines=; while read -r _line; do _status=$_line _lines=.$_lines; done`
	exitWords   = "exit $_status ${#_lines}"
)

// compose returns what to send for a request, and notes whether the shell will stand by afterwards. None of it runs
// unless all of it has arrived.
func (h *Host) compose(r *reader, req Request, foreign bool) (text string, err error) {
	body, b := "say() { "+r.mark("say $*")+"; }\n"+req.Text+"\n", &h.birth
	repeated := foreign && !b.terminal && req.Series.ID == b.series && canStandBy(req)
	work := ""
	if b.standing && repeated {
		text = forStandby(r, body)
	} else if work, err = h.work(r, req, body, foreign); err != nil {
		return "", err
	} else if b.standing {
		text = dismissal
	}

	end := ""
	if b.series, b.standing = req.Series.ID, repeated && !req.Series.Last; b.standing {
		end = standby + "; "
	} else if req.Size > maxInline {
		end = "exit; "
	}
	return text + "{ " + work + r.mark("quiet") + " >&2; " + r.mark("done") + "; " + end + "}\n", nil
}

// work returns the commands, each ended by a semicolon, that run a request's body on its input and mark its exit.
func (h *Host) work(r *reader, req Request, body string, foreign bool) (string, error) {
	switch { // within the subshell, or a Korn shell would say there what ended it
	case h.birth.terminal:
		body = `exec >&3 2>>"$_errors" 3>&-; ` + body
	case foreign:
		body = toRelays + body
	}
	before, work := "", "( "+body+")"
	switch {
	case req.Size > maxInline:
		before, work = r.mark("ready")+"; ", fmt.Sprintf("head -c %d 2>/dev/null | %s", req.Size, work)
	case req.Size > 0:
		data := make([]byte, req.Size)
		if _, err := io.ReadFull(req.Input, data); err != nil {
			return "", fault.New("cannot read what was to be sent: %v", err)
		}
		work = "{ " + Print(data) + "} 2>/dev/null | " + work
	default:
		work += " </dev/null"
	}

	const waited = `{ %s; echo $?; } 2>&1 | { ` + readVerdict + `; %s; }`
	switch {
	case h.birth.terminal: // with one stream for both, the errors wait in a file
		work = fmt.Sprintf(`{ _errors=$(mktemp) || exit; `+waited+`; } 3>&1 | cat`,
			work, r.mark("errors")+`; cat "$_errors"; rm -f "$_errors"; `+r.mark(exitWords))
	case foreign:
		work = relayed(fmt.Sprintf(waited, work, afterRelayed(r.mark)))
	default:
		work += "; " + r.mark("exit $?")
	}
	return before + work + "; ", nil
}

const toRelays = "exec >&3 2>&4 3>&- 4>&- 5>&-; "

// afterRelayed marks the exit of a relayed command, and then where its own output ends in each relay. The first goes
// around them, since the command may have killed them.
func afterRelayed(mark func(words string) string) string {
	return mark(exitWords) + " >&5; " + mark("out") + " >&3; " + mark("err") + " >&4"
}

// relayed gives some commands new pipes to the output and the errors as descriptors 3 and 4, and the output itself
// as 5. Loading a locale would be a third of what each cat costs.
func relayed(commands string) string {
	return `{ { { ` + commands + `; } 4>&1 | LC_ALL=C cat >&2; } 3>&1 | LC_ALL=C cat; } 5>&1`
}
