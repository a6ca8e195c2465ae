// Package report tells of a run: as Ansible's default output does, or as one JSON event on each line.
// It shows whatever it is given, so secrets must be taken out before. It may import value.
package report

import (
	"time"

	"github.com/pinhop/pinhop/internal/value"
)

// A Reporter hears of a run's events, one at a time.
type Reporter interface{ Report(Event) }

// Kind is what happened. Its text is the field "event" in JSON.
type Kind string

// The kinds of event.
const (
	PlaybookStart Kind = "playbook"
	PlayStart     Kind = "play"
	NoHosts       Kind = "no_hosts"
	NoHostsLeft   Kind = "no_hosts_left"
	TaskStart     Kind = "task"
	Result        Kind = "result" // of a task on a host
	Item          Kind = "item"   // of one turn of its loop
	Retry         Kind = "retry"
	Included      Kind = "included"
	Note          Kind = "note"
	Warning       Kind = "warning"
	Error         Kind = "error"
	Waiting       Kind = "waiting"
	Interrupted   Kind = "interrupted"
	Recap         Kind = "recap"
)

// Status is how a task ended on a host.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	Changed     Status = "changed"
	Skipped     Status = "skipped"
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
)

// Task is one start of a task, which its events share.
type Task struct {
	Name, Action string
	At           value.Pos
	Handler      bool
}

// Event has those fields that its kind needs.
type Event struct {
	Kind Kind
	// Text is the name of a playbook, a play or what was included, or a message. With a result, it explains a failure.
	Text string
	Task *Task
	// Host is the play's. Address is the delegate's, if that is not its name.
	Host, Delegate, Address string
	Hosts                   []string

	Status Status
	Result *value.Map
	// Label stands for a loop's item, if HasLabel.
	Label    any
	HasLabel bool
	// Looped says that the items have been reported. Verbose asks for the result to be shown, Quiet for it
	// never to be, and Diff for its changes.
	Looped, Ignored, Verbose, Quiet, Diff bool
	RetriesLeft                           int

	Running []Running
	Counts  []Counts
	Stats   *value.Map // from set_stats, by host, or under "_run"
}

// Running is a task under way on a host.
type Running struct {
	Task           *Task
	Host, Delegate string
	For            time.Duration
}

// Counts are one host's line of the recap.
type Counts struct {
	Host                                                        string
	OK, Changed, Unreachable, Failed, Skipped, Rescued, Ignored int
}

type count struct {
	name   string
	n      int
	colour colour
}

func (c Counts) each() []count {
	return []count{
		{"ok", c.OK, green}, {"changed", c.Changed, yellow}, {"unreachable", c.Unreachable, brightRed}, {"failed", c.Failed, red},
		{"skipped", c.Skipped, cyan}, {"rescued", c.Rescued, green}, {"ignored", c.Ignored, purple},
	}
}
