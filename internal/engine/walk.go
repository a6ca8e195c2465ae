package engine

import (
	"slices"

	"github.com/pinhop/pinhop/internal/playbook"
)

// walk is a place in a play's tree. A host that has failed stays in the lists of hosts, and is passed
// over until a rescue or an always takes it up.
type walk struct {
	*play
	// alone says that each host has a walk of its own.
	alone bool
	// rescued and followed say that a failure here has a rescue, or an always, ahead of it.
	rescued, followed bool
}

// among returns the hosts for which a test, which may read their state, is true.
func (p *play) among(hosts []*host, test func(*host) bool) []*host {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !test(h) })
}

// each changes the state of some hosts.
func (p *play) each(hosts []*host, change func(*host)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range hosts {
		change(h)
	}
}

func (p *play) live(hosts []*host) []*host {
	return p.among(hosts, func(h *host) bool {
		return !h.failed && !h.unreachable && !h.ended && h.leaving == nil && !p.broken && p.ctx.Err() == nil
	})
}

func (w walk) list(tasks []*playbook.Task, hosts []*host) {
	for _, t := range tasks {
		live := w.live(hosts)
		switch {
		case len(live) == 0:
			return
		case t.Kind == playbook.Block:
			w.block(t, hosts, live)
		case t.Kind == playbook.RoleBody:
			w.role(t, live)
		case !w.selected(t):
		case t.Kind == playbook.Meta:
			w.meta(t, live)
		default:
			w.step(t, live)
		}
	}
}

// selected reports whether tags and --start-at-task let a task run.
func (p *play) selected(t *playbook.Task) bool {
	if t.IsHandler {
		return true
	}
	tags, err := p.tags(t)
	if err != nil {
		p.abort(err)
	}
	return err == nil && p.wanted(tags) && !p.before[t]
}

func (p *play) anySelected(tasks []*playbook.Task) bool {
	for t := range playbook.Leaves(tasks) {
		if p.selected(t) {
			return true
		}
	}
	return false
}

func (w walk) block(t *playbook.Task, hosts, entering []*host) {
	inner, hasRescue := w, w.anySelected(t.Rescue)
	inner.rescued, inner.followed = w.rescued || hasRescue, w.followed || len(t.Always) > 0
	if inner.list(t.Block, hosts); hasRescue {
		failed := w.among(entering, func(h *host) bool { return h.failed && !h.ended })
		w.each(failed, func(h *host) { h.failed = false })
		inner.rescued = w.rescued
		inner.list(t.Rescue, failed)
	}
	if len(t.Always) > 0 {
		w.despiteFailure(entering, func() { w.list(t.Always, entering) })
	}
}

// despiteFailure lets hosts that have failed do something more. They have still failed afterwards.
func (w walk) despiteFailure(hosts []*host, do func()) {
	failed := w.among(hosts, func(h *host) bool { return h.failed })
	w.each(failed, func(h *host) { h.failed = false })
	do()
	w.each(failed, func(h *host) { h.failed = h.failed || h.doomed || w.rescued })
}

// role runs a role's tasks on the hosts that have not been through it in this play.
func (w walk) role(t *playbook.Task, hosts []*host) {
	role := t.Role
	w.list(t.Block, w.among(hosts, func(h *host) bool { return role.Repeatable || !h.finished[role.Key] }))
	w.each(hosts, func(h *host) {
		if h.leaving == role {
			h.leaving = nil
		}
		h.finished[role.Key] = h.finished[role.Key] || h.begun[role.Key] && !h.failed
	})
}

// fail marks a host as failed. Its play's mutex must be held.
func (w walk) fail(h *host) {
	if h.failed = true; !w.rescued {
		h.doomed = true
		clear(w.lists)
		if !w.followed {
			w.failures++
		}
	}
}
