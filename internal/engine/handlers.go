package engine

import (
	"slices"
	"sync"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// handler is a task with the names that it answers to. They are rendered without a host, when the first notification comes.
type handler struct {
	*playbook.Task
	names func() (own, topics []string)
}

// addHandlers adds a group. The play's mutex is held.
func (p *play) addHandlers(group []*playbook.Task) {
	var handlers []*handler
	for _, t := range group {
		handlers = append(handlers, &handler{t, sync.OnceValues(func() (own, topics []string) {
			if name := t.Name(); name != "" {
				if value.IsTemplate(name) {
					name = p.scope(nil, t).title(t)
				}
				if own = []string{name}; t.Role != nil {
					own = append(own, t.Role.Name+" : "+name, t.Role.FullName()+" : "+name)
				}
			}
			return own, value.Strs(value.AsList(t.Keywords.Value("listen")))
		})})
	}
	p.handlers = append(p.handlers, handlers)
}

func (p *play) handlerGroups() [][]*handler {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.handlers)
}

// notified returns the handler of a name and those that listen to it. Of several with one name, only one counts.
func (p *play) notified(name string) (found []*playbook.Task, known []string) {
	named, heard := false, map[string]bool{}
	for _, group := range slices.Backward(p.handlerGroups()) {
		for _, h := range group {
			own, topics := h.names()
			if known = append(append(known, own...), topics...); !named && slices.Contains(own, name) {
				named, found = true, append(found, h.Task)
			}
			if slices.Contains(topics, name) && (own == nil || !heard[own[0]]) {
				if found = append(found, h.Task); own != nil {
					heard[own[0]] = true
				}
			}
		}
	}
	return found, known
}

// notify reports whether the run goes on.
func (p *play) notify(h *host, o *outcome, by *playbook.Task) bool {
	for _, name := range o.notify {
		found, known := p.notified(name)
		if o.secret && !slices.Contains(flattened(by.Keywords.Value("notify")), any(name)) {
			name = censored
		}
		missing := fault.At(by.At, "The requested handler '%s' was not found", name)
		if found == nil && p.needHandlers {
			p.abort(missing.DidYouMean(name, known))
			return false
		} else if found == nil {
			p.Warn(missing.Error())
		}
		p.each([]*host{h}, func(h *host) {
			for _, t := range found {
				h.notified[t] = true
			}
		})
	}
	return true
}

// flush runs each handler, in the order in which they are written, on the hosts that have notified it.
func (w walk) flush(hosts []*host) {
	for g := 0; g < len(w.handlerGroups()); g++ {
		for _, t := range w.handlerGroups()[g] {
			due := w.among(hosts, func(h *host) bool { return h.notified[t.Task] })
			run := func() {
				due = w.live(due)
				w.each(due, func(h *host) { delete(h.notified, t.Task) })
				w.list([]*playbook.Task{t.Task}, due)
			}
			if len(due) > 0 && w.forceHandlers {
				w.despiteFailure(due, run)
			} else if len(due) > 0 {
				run()
			}
		}
	}
}
