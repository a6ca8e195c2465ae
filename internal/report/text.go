package report

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// Text writes what Ansible's default callback does.
type Text struct {
	Out, Errors io.Writer
	Colour      bool
	// Live says that Errors is a terminal. Columns is its width, or zero.
	Live      bool
	Columns   int
	Verbosity int
	// These are Ansible's settings for its default callback.
	HideOK, HideSkipped, FailuresToErrors, ShowStats, YAML bool
	DiffContext                                            int

	announced *Task
	explained string
	transient bool
	reminders reminders
}

type colour string

const (
	plain     colour = ""
	green     colour = "0;32"
	yellow    colour = "0;33"
	red       colour = "0;31"
	cyan      colour = "0;36"
	brightRed colour = "1;31"
	purple    colour = "1;35"
	gray      colour = "1;30"
)

func (t *Text) paint(c colour, text string) string {
	if !t.Colour || c == plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + strings.ReplaceAll(text, "\n", "\x1b[0m\n\x1b["+string(c)+"m") + "\x1b[0m"
}

// Tame keeps text from a host from driving the terminal.
func Tame(text string) string {
	wild := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !strings.ContainsFunc(text, wild) && utf8.ValidString(text) { // to some terminals, a stray byte is a control too
		return text
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if wild(r) {
			out.WriteString(fault.Printable(string(r)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (t *Text) print(to io.Writer, c colour, text string) {
	_, _ = io.WriteString(to, t.paint(c, Tame(text))+"\n") // the run goes on without a reader
}

func (t *Text) banner(title string) {
	t.print(t.Out, plain, "\n"+title+" "+strings.Repeat("*", max(3, max(79, t.Columns-1)-utf8.RuneCountInString(title))))
}

// Report writes an event.
func (t *Text) Report(e Event) {
	if e.Kind != Waiting {
		t.Settle()
	}
	switch e.Kind {
	case PlaybookStart:
		if t.Verbosity > 1 {
			t.banner("PLAYBOOK: " + filepath.Base(e.Text))
		}
	case PlayStart:
		t.banner(strings.Replace("PLAY ["+strings.TrimSpace(e.Text)+"]", " []", "", 1))
	case NoHosts:
		t.print(t.Out, cyan, "skipping: no hosts matched")
	case NoHostsLeft:
		t.banner("NO MORE HOSTS LEFT")
	case TaskStart:
		if t.announced = nil; !t.HideOK && !t.HideSkipped {
			t.announce(e.Task)
		}
	case Result, Item:
		t.result(e)
	case Retry:
		line := fmt.Sprintf("FAILED - RETRYING: [%s]: %s (%d retries left).", e.where(), e.Text, e.RetriesLeft)
		if t.announce(e.Task); e.Verbose || t.Verbosity > 2 {
			line += "Result was: " + t.dump(e)
		}
		t.print(t.Out, gray, line)
	case Included:
		line := "included: " + e.Text + " for " + strings.Join(e.Hosts, ", ")
		if t.announce(e.Task); e.HasLabel {
			line += " => (item=" + value.Str(e.Label) + ")"
		}
		t.print(t.Out, cyan, line)
	case Note:
		t.announce(e.Task)
		t.print(t.Out, plain, e.Text)
	case Warning:
		t.print(t.Errors, purple, "[WARNING]: "+e.Text)
	case Error:
		t.print(t.Errors, red, "[ERROR]: "+e.Text)
	case Waiting:
		t.waiting(e.Running)
	case Interrupted:
		t.interrupted(e.Running)
	case Recap:
		t.recap(e)
	}
}

// announce prints a task's banner, unless that is the last one printed.
func (t *Text) announce(task *Task) {
	if task == nil || task == t.announced {
		return
	}
	t.announced = task
	kind := "TASK"
	if task.Handler {
		kind = "RUNNING HANDLER"
	}
	t.banner(kind + " [" + strings.TrimSpace(task.Name) + "]")
	if t.Verbosity > 1 {
		t.print(t.Out, gray, "task path: "+task.At.String())
	}
}

func (e Event) where() string {
	where := Running{Host: e.Host, Delegate: e.Delegate}.where()
	if e.Address != "" && where != e.Host && e.Status != Unreachable {
		return where + "(" + e.Address + ")"
	}
	return where
}

func (t *Text) result(e Event) {
	bad := e.Status == Failed || e.Status == Unreachable
	if e.Diff && e.Status == Changed && !e.Looped {
		t.announce(e.Task)
		t.diffs(e.Result.Value("diff"))
	}
	if line, c := t.resultLine(e); line != "" {
		if bad || (e.Verbose || t.Verbosity > 0) && !e.Quiet {
			line += " => " + t.dump(e)
		}
		if t.announce(e.Task); bad && t.FailuresToErrors {
			t.print(t.Errors, c, line)
		} else {
			t.print(t.Out, c, line)
		}
	}
	if e.Text != "" && e.Text != t.explained {
		t.explained = e.Text
		t.print(t.Errors, red, "[ERROR]: "+e.Text)
	}
	if e.Ignored && e.Kind == Result {
		t.print(t.Out, cyan, "...ignoring")
	}
}

// resultLine returns the start of a result's line, or "" if it has none.
func (t *Text) resultLine(e Event) (string, colour) {
	host, item := "["+e.where()+"]", "(item="+value.Str(e.Label)+")"
	switch {
	case e.Status == Skipped && t.HideSkipped, e.Status == OK && t.HideOK:
		return "", plain
	case e.Status == Skipped && e.Kind == Item:
		return "skipping: [" + e.Host + "] => " + item + " ", cyan
	case e.Status == Skipped:
		return "skipping: [" + e.Host + "]", cyan
	case e.Kind == Item && (e.Status == Failed || e.Status == Unreachable):
		return "failed: " + host + " " + item, red
	case e.Status == Unreachable:
		return "fatal: " + host + ": UNREACHABLE!", brightRed
	case e.Looped:
		return "", plain
	case e.Status == Failed:
		return "fatal: " + host + ": FAILED!", red
	case e.Kind == Item:
		host += " => " + item
	}
	return string(e.Status) + ": " + host, map[Status]colour{OK: green, Changed: yellow}[e.Status]
}

// dump returns a result without what its line says already.
func (t *Text) dump(e Event) string {
	shown := e.Result.Clone()
	hidden := []string{"failed", "skipped", "warnings"}
	if t.Verbosity < 3 {
		hidden = append(hidden, "diff", "exception")
	}
	if e.Looped && e.Status == Skipped {
		hidden = append(hidden, "results")
	}
	if strings.HasSuffix("."+e.Task.Action, ".debug") {
		if msg, ok := shown.Get("msg"); ok {
			shown = value.MapOf("msg", msg.Value)
		}
		hidden = append(hidden, "changed", "skip_reason", "ansible_loop_var", "ansible_index_var", "ansible_loop")
	}
	for _, key := range hidden {
		shown.Delete(key)
	}
	if t.YAML {
		lines := strings.TrimSuffix(string(value.YAML{Indent: 4}.Append(nil, shown)), "\n")
		return "\n    " + strings.ReplaceAll(lines, "\n", "\n    ")
	}
	return string(value.JSON{Lines: e.Verbose || t.Verbosity > 2, Indent: "    ", SortKeys: true}.Append(nil, shown))
}

func (t *Text) recap(e Event) {
	t.banner("PLAY RECAP")
	for _, host := range e.Counts {
		c := green
		if host.Failed+host.Unreachable > 0 {
			c = red
		} else if host.Changed > 0 {
			c = yellow
		}
		line := t.paint(c, Tame(host.Host)) + strings.Repeat(" ", max(0, 26-utf8.RuneCountInString(host.Host))) + " :"
		for _, count := range host.each() {
			if count.n == 0 {
				count.colour = plain
			}
			line += " " + t.paint(count.colour, fmt.Sprintf("%s=%-4d", count.name, count.n))
		}
		fmt.Fprintln(t.Out, line)
	}
	fmt.Fprintln(t.Out)
	if !t.ShowStats || e.Stats.Len() == 0 {
		return
	}
	t.banner("CUSTOM STATS:")
	show := func(name string, stats any) {
		t.print(t.Out, plain, "\t"+name+": "+strings.ReplaceAll(string(value.JSON{Lines: true, Indent: " ", SortKeys: true}.Append(nil, stats)), "\n", ""))
	}
	for _, host := range e.Stats.Sorted() {
		if host.Key != "_run" {
			show(host.Name(), host.Value)
		}
	}
	if stats := e.Stats.Value("_run"); stats != nil {
		fmt.Fprintln(t.Out)
		show("RUN", stats)
	}
	fmt.Fprintln(t.Out)
}
