package modules

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/shell"
)

// errands are runs of a host's tools, in the task's environment, that share one round trip.
type errands struct {
	// prelude comes first. It, or any errand, may call `_decline REASON`.
	prelude      string
	names, lines []string
}

// ask adds an errand whose failure does not stop the rest.
func (e *errands) ask(name, text string) { e.add(name, text, "") }

// do adds an errand whose failure is the end.
func (e *errands) do(name, text string) { e.add(name, text, "; [ $_status = 0 ] || exit") }

func (e *errands) add(name, text, then string) {
	e.names, e.lines = append(e.names, name), append(e.lines, "{ "+text+"\n}; _next"+then)
}

// runErrands returns, by name, how each errand that was run has ended.
func (c *Call) runErrands(e *errands) (map[string]shell.Result, error) {
	mark := rand.Text()
	ran, err := c.Host.Command(c.Ctx, shell.Request{Text: fmt.Sprintf(`_decline() { say "no $*"; exit; }
		_next() { _status=$?; printf %[1]s; printf %[1]s >&2; say $_status; }
		%s
		%s`, mark, e.prelude, strings.Join(e.lines, "\n"))})
	if err != nil {
		return nil, err
	}
	results := map[string]shell.Result{}
	for i, said := range ran.Said {
		if reason, declined := strings.CutPrefix(said, "no "); declined {
			return nil, Declined{reason}
		} else if i >= len(e.names) {
			return nil, fault.New("the host's answer is garbled")
		}
		var one shell.Result
		one.Status, _ = strconv.Atoi(said) // _next wrote it
		one.Stdout, ran.Stdout, _ = strings.Cut(ran.Stdout, mark)
		one.Stderr, ran.Stderr, _ = strings.Cut(ran.Stderr, mark)
		results[e.names[i]] = one
	}
	if n := len(results); n < len(e.names) && (n == 0 || results[e.names[n-1]].Status == 0) {
		return nil, failf("the shell on the host ended early, with status %d: %s", ran.Status, strings.TrimSpace(ran.Stderr))
	}
	return results, nil
}
