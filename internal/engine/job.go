package engine

import (
	"time"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

// job is one task on one host.
type job struct {
	*step
	host  *host
	began time.Time
	// Until turn is closed, if there is one, events are held.
	turn <-chan struct{}
	held []report.Event
	// series is set within a loop.
	series shell.Series
	// counted is guarded by the mutex of the run's tally.
	counted bool
}

func (j *job) tell(events ...report.Event) {
	j.held = append(j.held, events...)
	if j.turn != nil {
		select {
		case <-j.turn:
		default:
			return
		}
	}
	j.report(j.held...)
	j.held = nil
}

func (j *job) awaitTurn() {
	if j.turn != nil {
		<-j.turn
	}
	j.tell()
}

func (j *job) perform() *outcome {
	s := j.scope(j.host, j.task)
	s.makeUp()
	terms, looped := j.task.Keywords.Get("loop")
	if !looped || terms.Value == nil {
		return j.attempt(s, nil)
	}
	items, err := s.items(terms)
	if err == nil && len(items) > 0 {
		return j.loop(s, items)
	}
	a := j.begin(s)
	if err == nil {
		a.status, a.result = report.Skipped, value.MapOf("changed", false, "skipped", true, "skipped_reason", "No items in the list", "results", new(value.List))
		a.looped = true
	} else if holds, unmet, other := s.holds(j.task.Gathered("when")...); !holds && other == nil && jinja.IsUndefined(err) {
		a.skip(unmet) // a condition may be there to guard the loop
	} else {
		a.fail(err)
	}
	return a.end()
}
