package report

import (
	"io"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// JSON writes each event as one line.
type JSON struct {
	Out io.Writer

	reminders reminders
}

// Report writes an event.
func (j *JSON) Report(e Event) {
	if e.Kind == Waiting && !j.reminders.due(e.Running) {
		return
	}
	line := value.MapOf("event", string(e.Kind), "time", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"))
	put := func(m *value.Map, key, text string) {
		if text != "" {
			m.Put(key, text)
		}
	}
	if e.Task != nil {
		line.Update(value.MapOf("task", e.Task.Name, "action", e.Task.Action, "source", e.Task.At.String(), "handler", e.Task.Handler))
	}
	put(line, "host", e.Host)
	put(line, "delegate", e.Delegate)
	if e.HasLabel {
		line.Put("item", e.Label)
	}
	switch e.Kind {
	case PlaybookStart, TaskStart, NoHosts, NoHostsLeft:
		put(line, "name", e.Text)
	case PlayStart, Included:
		line.Update(value.MapOf("name", e.Text, "hosts", value.ListOf(e.Hosts)))
	case Result, Item:
		line.Update(value.MapOf("status", string(e.Status), "ignored", e.Ignored, "result", e.Result))
	case Retry:
		line.Put("retries_left", int64(e.RetriesLeft))
	case Note, Warning, Error:
		line.Put("message", e.Text)
	case Waiting, Interrupted:
		running := new(value.List)
		for _, r := range e.Running {
			entry := value.MapOf("task", r.Task.Name, "source", r.Task.At.String(), "host", r.Host, "seconds", int64(r.For.Seconds()))
			put(entry, "delegate", r.Delegate)
			running.Items = append(running.Items, entry)
		}
		line.Put("running", running)
	case Recap:
		hosts := new(value.Map)
		for _, host := range e.Counts {
			counts := new(value.Map)
			for _, c := range host.each() {
				counts.Put(c.name, int64(c.n))
			}
			hosts.Put(host.Host, counts)
		}
		line.Update(value.MapOf("hosts", hosts, "stats", e.Stats.Clone()))
	}
	_, _ = j.Out.Write(append(fault.PrintableJSON(value.JSON{Comma: ",", Colon: ":"}.Append(nil, finite(line))), '\n')) // the run goes on without a reader
}

// finite replaces the numbers that JSON does not have with their names.
func finite(v any) any {
	return value.Convert(v, func(leaf any) any {
		if f, ok := leaf.(float64); ok && f-f != 0 {
			return value.Str(f)
		}
		return leaf
	})
}
