package fanout

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/words"
)

// Report is the form of `pinhop run --json`.
type Report struct {
	Run    string   `json:"run"` // its name in the ledger
	Groups []*Group `json:"groups"`
}

// Group is the hosts on which the command printed the same, and ended in the same way.
type Group struct {
	Hosts []string `json:"hosts"`
	End
	Stdout        string `json:"stdout"`
	Stderr        string `json:"stderr"`
	StdoutOmitted int64  `json:"stdout_omitted,omitempty"` // in bytes
	StderrOmitted int64  `json:"stderr_omitted,omitempty"`
}

// End is how a command ended. At most one of the fields after Outcome is set.
type End struct {
	Outcome    Outcome `json:"outcome"`
	ExitStatus *int    `json:"exit_status,omitempty"`
	Signal     int     `json:"signal,omitempty"`
	Error      string  `json:"error,omitempty"`
}

// Outcome is an End in a word or two.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Failed      Outcome = "failed"
	TimedOut    Outcome = "timed out"
	Unreachable Outcome = "unreachable"
	Interrupted Outcome = "interrupted"
	NotStarted  Outcome = "not started"
)

var outcomes = []Outcome{OK, Failed, TimedOut, Unreachable, Interrupted, NotStarted}

func (e End) String() string {
	switch {
	case e.Signal != 0:
		return fmt.Sprintf("%s, signal %d", e.Outcome, e.Signal)
	case e.ExitStatus != nil && e.Outcome != OK:
		return fmt.Sprintf("%s, exit %d", e.Outcome, *e.ExitStatus)
	}
	return string(e.Outcome)
}

// Count returns how many hosts have had an outcome.
func (r *Report) Count(outcome Outcome) (n int) {
	for _, g := range r.Groups {
		if g.Outcome == outcome {
			n += len(g.Hosts)
		}
	}
	return n
}

// Summary counts the hosts by outcome.
func (r *Report) Summary() string {
	var counts []string
	for _, outcome := range outcomes {
		if n := r.Count(outcome); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	return fmt.Sprintf("run %s: %s", r.Run, strings.Join(counts, ", "))
}

// Print writes each group under a heading. Every line of a host's has a margin, so that none can pass for a heading.
func (r *Report) Print(to io.Writer, colour bool) error {
	out := bufio.NewWriter(to)
	for _, g := range r.Groups {
		heading := "== " + fault.Printable(strings.Join(g.Hosts, ","))
		if len(g.Hosts) > 1 {
			heading += " (" + words.Count(len(g.Hosts), "host") + ")"
		}
		if heading += ": " + g.String(); colour {
			paint := "\x1b[31m"
			if g.Outcome == OK {
				paint = "\x1b[32m"
			}
			heading = paint + heading + "\x1b[0m"
		}
		fmt.Fprintln(out, heading)
		for _, part := range []struct{ margin, text string }{{"   ", g.Stdout}, {" ! ", g.Stderr}, {" * ", g.Error}} {
			for line := range strings.Lines(report.Tame(part.text)) {
				fmt.Fprintln(out, part.margin+strings.TrimSuffix(line, "\n"))
			}
		}
	}
	return out.Flush()
}
