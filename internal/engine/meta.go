package engine

import (
	"fmt"
	"slices"

	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// meta runs a meta task. Some actions are each host's own; for the others, the first host's condition decides for all.
func (w walk) meta(t *playbook.Task, hosts []*host) {
	action := value.Str(t.Args.Value(modules.FreeForm))
	if !slices.Contains([]string{"end_host", "end_role", "flush_handlers", "noop", "reset_connection"}, action) {
		hosts = hosts[:1]
	}
	var chosen []*host
	for _, h := range hosts {
		s := w.scope(h, t)
		shown := w.announce(s)
		holds, _, err := s.holds(t.Gathered("when")...)
		if action == "noop" || action == "refresh_inventory" || action == "reset_connection" {
			if holds, err = true, nil; len(t.Gathered("when")) > 0 {
				w.Warn(action + " task does not support when conditional")
			}
		}
		if err != nil {
			w.abort(err)
			return
		} else if holds {
			chosen = append(chosen, h)
			continue
		}
		reason := fmt.Sprintf("%s conditional evaluated to False, skipping for %s", action, h.name)
		w.report(report.Event{
			Kind: report.Result, Task: shown, Host: h.name, Status: report.Skipped, Result: value.MapOf("msg", action, "skip_reason", reason, "skipped", true),
		})
	}
	if len(chosen) > 0 {
		w.act(action, t, chosen)
	}
}

func (w walk) act(action string, t *playbook.Task, hosts []*host) {
	switch action {
	case "flush_handlers":
		w.flush(hosts)
	case "end_host":
		w.each(hosts, func(h *host) { h.ended, h.doomed, w.listsStale = true, true, true })
	case "end_role":
		w.each(hosts, func(h *host) { h.leaving = t.Role })
	case "end_batch", "end_play":
		w.each(w.batch, func(h *host) { h.ended, w.over = true, w.over || action == "end_play" })
	case "clear_host_errors":
		w.each(w.batch, func(h *host) {
			h.ended = h.ended || h.failed && h.doomed
			h.failed, h.unreachable, w.listsStale = false, false, true
		})
		w.each(w.batch[:1], func(*host) { w.failures = 0 })
	case "clear_facts":
		for _, h := range w.batch {
			h.mu.Lock()
			*h.facts, h.gathering = value.Map{}, nil
			h.mu.Unlock()
			w.saveFacts(h)
		}
	case "refresh_inventory":
		if err := w.hosts.refresh(); err != nil {
			w.abort(err)
		}
	case "reset_connection":
		for _, h := range hosts {
			w.reset(t, h)
		}
	}
	w.each(hosts, func(*host) { clear(w.lists) })
}

func (w walk) reset(t *playbook.Task, h *host) {
	if err := w.aside(t, h).Reset(w.ctx); err != nil {
		w.Warn(fmt.Sprintf("cannot reset the connection to %q: %v", h.name, err))
	}
}
