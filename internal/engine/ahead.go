package engine

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/proxy"
)

// For each batch, these bound the hosts that are looked at, the items that are rendered, and the logins.
const (
	maxHostsAhead  = 32
	maxItemsAhead  = 512
	maxLoginsAhead = 64
)

// scout logs in ahead of need where a play is certain to go. It works beside the run, on a play of its own in which
// whatever is not settled yet fails to render.
type scout struct {
	*play
	errands *errands
	// met holds the hosts that a task, or a login ahead of it, has been seen to reach.
	met map[*host]bool
	// items and logins are what is left for this batch.
	items, logins int
	running       sync.WaitGroup
}

// scout returns a function to call before each batch, and one that ends all that it has started, without waiting for a host.
func (p *play) scout(batches [][]*host) (before func(batch int), stop func()) {
	if p.Check {
		return func(int) {}, func() {}
	}
	ctx, cancel := context.WithCancel(p.ctx)
	s := &scout{play: p.unstarted(p.Play), met: map[*host]bool{}}
	s.name, s.answers, s.before, s.strategy, s.unsettled = p.name, p.answers, p.before, p.strategy, map[string]bool{}
	turns := make(chan [2][]*host, len(batches))
	s.running.Go(func() {
		s.errands = errandsOf(s.play)
		for turn := range turns {
			if s.look(ctx, turn[0], true) && s.errands.whole {
				s.look(ctx, turn[1], false)
			}
		}
	})
	first := func(i int) []*host {
		if i == len(batches) {
			return nil
		}
		live := p.among(batches[i], func(h *host) bool { return !h.failed && !h.unreachable })
		return live[:min(len(live), p.Forks, maxHostsAhead)]
	}
	return func(i int) { turns <- [2][]*host{first(i), first(i + 1)} }, func() {
		cancel()
		close(turns)
		s.running.Wait()
	}
}

// look reports whether all that some hosts will do could be told. If they are starting now, their first task needs no help.
func (s *scout) look(ctx context.Context, hosts []*host, starting bool) bool {
	s.items, s.logins = maxItemsAhead, maxLoginsAhead
	if len(hosts) == 0 || slices.ContainsFunc(hosts, func(h *host) bool { return ctx.Err() != nil || s.aimAt(s.scope(h, s.Gather)) == nil }) {
		return false
	}
	for _, e := range s.errands.list {
		these := hosts
		if len(e.Gathered("run_once")) > 0 {
			these = hosts[:1]
		}
		for _, h := range these {
			targets, told := s.targets(e, h)
			if !told || ctx.Err() != nil {
				return false
			}
			for i, t := range targets {
				if e.certain && !s.met[t.host()] {
					if s.met[t.host()] = true; !starting || i > 0 {
						s.logIn(ctx, t)
					}
				}
			}
		}
		starting = starting && !e.certain
	}
	return true
}

// targets returns where each item of a task goes, if all go to inventory hosts by SSH.
func (s *scout) targets(e errand, h *host) (targets []*target, told bool) {
	k := keywords{scope: s.scope(h, e.Task)}
	items := []any{nil}
	varsOfItem := func([]any, int) *value.Map { return nil }
	if terms, _ := e.Keywords.Get("loop"); terms.Value != nil {
		var err error
		_, varsOfItem = k.loopVariables()
		if items, err = k.items(terms); err != nil || k.problem != nil {
			return nil, len(e.Gathered("delegate_to")) == 0
		} else if len(e.Gathered("delegate_to")) == 0 {
			items = items[:min(len(items), 1)]
		}
	}
	if s.items -= len(items); s.items < 0 {
		return nil, false
	}
	for i := range items {
		one := s.scope(h, e.Task)
		one.top.Update(varsOfItem(items, i))
		t := s.aimAt(one)
		if t == nil {
			return nil, false
		}
		targets = append(targets, t)
	}
	return targets, true
}

// aimAt returns nil for what may run on the controller, where it could be making the very hosts that come later.
func (s *scout) aimAt(vars *scope) *target {
	vars.makeUp()
	a := vars.apart()
	a.k.problem = nil // of no_log
	name := vars.host.name
	if e, _ := a.k.nearest("delegate_to"); e.Value != nil {
		name = value.Str(e.Value)
	}
	if a.k.problem != nil || vars.err != nil || !s.hosts.has(name) || inventory.IsLocalhost(name) {
		return nil
	}
	if t := a.aim(); t.overSSH() {
		return t
	}
	return nil
}

func (s *scout) logIn(ctx context.Context, t *target) {
	if s.logins == 0 || s.rules != nil && !t.host().cleared.Load() {
		return
	}
	s.logins--
	task := t.forDaemon()
	task.Tally = func(one proxy.Tally) { s.tally.add(one.Logins, false) }
	s.running.Go(func() { s.client.LoginAhead(ctx, task) })
}

var errUnsettled = jinja.NotYet("the run")

// settledOnly keeps the templates of a scout from running, asking or printing anything.
func settledOnly(env *jinja.Env) {
	env.Lookup = func(string, []any, *value.Map, jinja.Vars) ([]any, error) { return nil, errUnsettled }
	env.Decrypt, env.Plugins = func(value.Vaulted) (string, error) { return "", errUnsettled }, nil
	env.Warn, env.Foreseeing = func(error) {}, func() bool { return true }
}

// settled is Get for a scout. It refuses a variable that the play may yet set or change.
func (s *scope) settled(name string) (value.Entry, bool, error) {
	switch {
	case s.play.unsettled[name], strings.HasPrefix(name, "ansible_play_"), slices.Contains([]string{"hostvars", "vars", "ansible_facts", "play_hosts"}, name):
		return value.Entry{}, false, errUnsettled
	case s.magic(name) != nil:
		return value.Entry{Key: name, Value: s.magic(name)}, true, nil
	}
	notFacts := slices.DeleteFunc(slices.Clone(s.stack), func(l layer) bool { return s.host != nil && l.vars == s.host.facts })
	if e, found := s.strongest(notFacts, name); found {
		return e, true, s.err
	} else if e, found := s.made.Get(name); found {
		return e, true, s.err
	}
	return value.Entry{}, false, errUnsettled
}
