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
	key   handlerKey
	names func() (own, topics []string)
}

// handlerKey is equal for a handler and the one that replaces it when its role is included again.
type handlerKey struct {
	group value.Pos
	nth   int
}

// addHandlers adds a group, in place of any that came from the same file. The play's mutex is held.
func (p *play) addHandlers(group []*playbook.Task) {
	if len(group) == 0 {
		return
	}
	p.handlers = slices.DeleteFunc(slices.Clone(p.handlers), func(other []*handler) bool { return other[0].At == group[0].At })
	var handlers []*handler
	for i, t := range group {
		handlers = append(handlers, &handler{t, handlerKey{group[0].At, i}, sync.OnceValues(func() (own, topics []string) {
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
func notified(groups [][]*handler, name string) (found []*handler) {
	named, heard := false, map[string]bool{}
	for _, group := range slices.Backward(groups) {
		for _, h := range group {
			own, topics := h.names()
			if !named && slices.Contains(own, name) {
				named, found = true, append(found, h)
			}
			if slices.Contains(topics, name) && (own == nil || !heard[own[0]]) {
				if found = append(found, h); own != nil {
					heard[own[0]] = true
				}
			}
		}
	}
	return found
}

// notify notes the names that an outcome has notified, and reports whether the run goes on. Which handlers they
// mean is decided only at the flush, since an include may replace those.
func (p *play) notify(h *host, o *outcome, by *playbook.Task) bool {
	groups := p.handlerGroups()
	for _, name := range o.notify {
		if notified(groups, name) != nil {
			p.each([]*host{h}, func(h *host) { h.notices[name] = true })
			continue
		}
		var known []string
		for _, other := range slices.Concat(groups...) {
			own, topics := other.names()
			known = slices.Concat(known, own, topics)
		}
		if o.secret && !slices.Contains(flattened(by.Keywords.Value("notify")), any(name)) {
			name = censored
		}
		missing := fault.At(by.At, "The requested handler '%s' was not found", name)
		if p.needHandlers {
			p.abort(missing.DidYouMean(name, known))
			return false
		}
		p.Warn(missing.Error())
	}
	return true
}

// flush runs each handler, in the order in which they are written, on the hosts that have notified it.
func (w walk) flush(hosts []*host) {
	groups := w.handlerGroups()
	w.takeNotices(groups, hosts)
	for _, t := range slices.Concat(groups...) {
		due := w.among(hosts, func(h *host) bool { return h.due[t.key] })
		if len(due) == 0 {
			continue
		}
		run := func() {
			due = w.live(due)
			w.each(due, func(h *host) { delete(h.due, t.key) })
			w.list([]*playbook.Task{t.Task}, due)
		}
		if w.forceHandlers {
			w.despiteFailure(due, run)
		} else {
			run()
		}
		w.takeNotices(groups, due)
	}
}

func (w walk) takeNotices(groups [][]*handler, hosts []*host) {
	meant := map[string][]*handler{}
	w.each(hosts, func(h *host) {
		for name := range h.notices {
			meant[name] = nil
		}
	})
	for name := range meant { // without the mutex, since names are rendered
		meant[name] = notified(groups, name)
	}
	w.each(hosts, func(h *host) {
		for name := range h.notices {
			for _, t := range meant[name] {
				h.due[t.key] = true
			}
		}
		clear(h.notices)
	})
}
