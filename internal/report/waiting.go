package report

import (
	"fmt"
	"strings"
	"time"
)

// reminders spaces out the lines about a long task, where they cannot replace one another.
type reminders struct {
	task *Task
	next time.Duration
}

// due reports whether to tell of what is running, of which the longest is first.
func (r *reminders) due(running []Running) bool {
	if longest := running[0]; longest.Task != r.task {
		r.task, r.next = longest.Task, 5*time.Second
	}
	if running[0].For < r.next {
		return false
	}
	r.next = min(2*r.next, r.next+time.Minute)
	return true
}

func (r Running) where() string {
	if r.Delegate != "" && r.Delegate != r.Host {
		return r.Host + " -> " + r.Delegate
	}
	return r.Host
}

// waiting keeps a line up to date on a terminal, and elsewhere adds one now and then.
func (t *Text) waiting(running []Running) {
	const named = 10
	var hosts []string
	for _, r := range running[:min(named, len(running))] {
		hosts = append(hosts, r.where())
	}
	if len(running) > named {
		hosts = append(hosts, fmt.Sprint("and ", len(running)-named, " more"))
	}
	line := fmt.Sprintf("still waiting after %v for %s", running[0].For.Truncate(time.Second), strings.Join(hosts, ", "))
	if t.Live {
		shown := []rune(strings.ReplaceAll(Tame(line), "\n", " "))
		fmt.Fprint(t.Errors, "\r\x1b[K", t.paint(gray, string(shown[:min(len(shown), max(1, t.Columns-1))])))
		t.transient = true
	} else if t.reminders.due(running) {
		t.print(t.Errors, gray, line)
	}
}

// Settle takes away the line that waiting keeps, so that something else can be written.
func (t *Text) Settle() {
	if t.transient {
		fmt.Fprint(t.Errors, "\r\x1b[K")
		t.transient = false
	}
}

func (t *Text) interrupted(running []Running) {
	t.print(t.Errors, red, "[ERROR]: User interrupted execution")
	for _, r := range running {
		t.print(t.Errors, red, fmt.Sprintf("  %s was running [%s] (%s) for %v", r.where(), r.Task.Name, r.Task.At, r.For.Truncate(time.Second)))
	}
	if len(running) > 0 {
		t.print(t.Errors, red, "hint: each was told to stop, and may have done a part of its work")
	}
}
