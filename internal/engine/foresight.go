package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// foresight walks playbooks without running them, to find where their tasks will go. A value that only a run can
// give is kept as a lookup.StandIn, so whatever is made of it fails with jinja.NotYet, and is never guessed.
type foresight struct {
	*run
	// thorough lets add_host and group_by change the inventory, which no run can use afterwards.
	thorough bool
	// resolves says whether the route to a host is wanted. It is never called at the same time as see.
	resolves func(host string) bool
	see      func(*Visit)

	// places holds the hosts that were met, by the folder of their play.
	places []*place
	// shifting is the task that may have changed the inventory in ways that cannot be told, and shifted holds the groups
	// that it may have changed besides new ones.
	shifting string
	shifted  map[string]bool
	// doubted holds, for a host that may not be added, what that depends on.
	doubted map[string]string
	// inventive says that a module has been passed which may set any variable.
	inventive atomic.Bool
}

type place struct {
	dir   string
	hosts []string
	has   map[string]bool
}

// party is a host on its way through a play. If it may not come here, maybe says what that depends on.
type party struct {
	*host
	maybe string
}

// preview is a foresight within one play.
type preview struct {
	*play
	*foresight
	shuffled bool
	// reached holds the routes of the play's own hosts that are certain to be taken.
	reached map[ownRoute]bool
	within  []playbook.Target // the includes that led here
}

// ownRoute is equal for the tasks that reach a host in the same way.
type ownRoute struct {
	host    *host
	decider any
}

func (f *foresight) walk(books []*playbook.Playbook) {
	r := f.run
	defer func(startAt string) { r.foresight, r.startAt = nil, startAt }(r.startAt)
	r.foresight, f.shifted, f.doubted = f, map[string]bool{}, map[string]string{}
	r.hosts.forget()
	for _, book := range books {
		for _, loaded := range book.Plays {
			(&preview{play: r.unstarted(loaded), foresight: f, reached: map[ownRoute]bool{}}).begin()
		}
	}
}

// forget drops what is known of hosts, but for the inventory.
func (d *directory) forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.hosts)
	d.changedLocked()
}

func (f *foresight) meet(dir, name string) {
	i := slices.IndexFunc(f.places, func(p *place) bool { return p.dir == dir })
	if i < 0 {
		i, f.places = len(f.places), append(f.places, &place{dir: dir, has: map[string]bool{}})
	}
	if p := f.places[i]; !p.has[name] {
		p.hosts, p.has[name] = append(p.hosts, name), true
	}
}

// changesGroup reports whether only a run can tell a group's hosts. F may be nil.
func (f *foresight) changesGroup(name string) bool {
	if f == nil || f.shifting == "" {
		return false
	}
	f.hosts.mu.Lock()
	defer f.hosts.mu.Unlock()
	return f.shifted[name] || f.hosts.view.Group(name) == nil && !f.hosts.view.Has(name) && !inventory.IsLocalhost(name)
}

// toCome returns jinja.NotYet for a variable that no layer has, if a run may yet set it.
func (s *scope) toCome(name string, isMadeUp bool) error {
	fact, isFact := strings.CutPrefix(name, "ansible_")
	switch {
	case isMadeUp, s.host == nil, decidesRoute(name), slices.Contains(magicNames, name):
	case isFact && s.injectFacts && !strings.HasPrefix(fact, "loop") && fact != "index_var":
		return jinja.NotYet("the fact " + fact)
	case !isFact && s.host.opened != "":
		return jinja.NotYet(fmt.Sprintf("whether %s sets %s", s.host.opened, name))
	}
	return nil
}

func (p *preview) begin() {
	for _, prompt := range p.Prompts {
		name := value.Str(prompt.Fields.Value("name"))
		p.answers.Put(name, lookup.StandIn("the answer for "+name))
	}
	patterns, err := p.open()
	for _, term := range inventory.Terms(joinPatterns(patterns)) {
		if term = strings.TrimLeft(term, "!&"); p.changesGroup(term) {
			err = jinja.NotYet(fmt.Sprintf("the hosts of %q, after %s", term, p.shifting))
		}
	}
	k := keywords{scope: p.scope(nil, p.Root)}
	order := k.choice("order")
	serial, _ := k.nearest("serial")
	batches, problem := batchesOf(ordered(p.all, strings.TrimSuffix(order, "shuffle")), serial)
	p.shuffled = order == "shuffle" || k.problem != nil
	p.findStart()
	if err = cmp.Or(err, problem); err != nil {
		p.withoutHosts(err)
	}
	for _, batch := range batches {
		p.batch = batch
		clear(p.lists)
		p.offerAfresh()
		var parties []party
		for _, h := range batch {
			h.progress = progress{notices: map[string]bool{}, finished: map[string]bool{}}
			parties = append(parties, party{h, p.doubted[h.name]})
			p.meet(p.Root.Dir, h.name)
		}
		k := keywords{scope: p.scope(nil, p.Root)}
		if asked := k.value("gather_facts"); asked == true || asked == nil && p.play.gathering != "explicit" {
			p.list([]*playbook.Task{p.Gather}, parties)
		}
		for _, section := range p.Sections {
			p.list(section, parties)
			p.flush(parties)
		}
		if p.over {
			break
		}
	}
}

// withoutHosts tells of a play whose hosts, or some of them, cannot be told.
func (p *preview) withoutHosts(why error) {
	v := &Visit{Play: cmp.Or(p.name, p.Root.Name(), value.Str(p.Root.Keywords.Value("hosts"))), PlayAt: p.Root.At, At: p.Root.At}
	if v.Unknown, _ = jinja.Awaited(why.Error()); v.Unknown == "" {
		v.Failure = why
	}
	p.see(v)
}

func (p *preview) list(tasks []*playbook.Task, parties []party) {
	for _, t := range tasks {
		parties = slices.DeleteFunc(slices.Clone(parties), func(h party) bool { return h.ended || h.leaving != nil })
		switch {
		case len(parties) == 0 || p.play.ctx.Err() != nil:
			return
		case t.Kind == playbook.Block:
			p.list(t.Block, parties)
			p.list(t.Rescue, doubting(parties, "a failure in the block"))
			p.list(t.Always, parties)
		case t.Kind == playbook.RoleBody:
			p.role(t, parties)
		default:
			if tags, err := p.tags(t); t.IsHandler || err != nil || p.play.wanted(tags) && !p.before[t] {
				p.step(t, parties)
			}
		}
	}
}

func doubting(parties []party, maybe string) []party {
	parties = slices.Clone(parties)
	for i := range parties {
		parties[i].maybe = cmp.Or(parties[i].maybe, maybe)
	}
	return parties
}

func (p *preview) role(t *playbook.Task, parties []party) {
	role := t.Role
	p.list(t.Block, slices.DeleteFunc(slices.Clone(parties), func(h party) bool { return !role.Repeatable && h.finished[role.Key] }))
	for _, h := range parties {
		if h.leaving == role {
			h.leaving = nil
		}
		h.finished[role.Key] = h.finished[role.Key] || h.maybe == "" && len(t.Gathered("when")) == 0
	}
}

// flush walks the handlers that may have been notified.
func (p *preview) flush(parties []party) {
	groups := p.handlerGroups()
	for _, one := range slices.Concat(groups...) {
		meant := map[string]bool{anyHandler: true}
		own, topics := one.names()
		for _, name := range slices.Concat(own, topics) {
			meant[name] = slices.Contains(notified(groups, name), one)
		}
		p.list([]*playbook.Task{one.Task}, doubting(slices.DeleteFunc(slices.Clone(parties), func(h party) bool {
			for name := range h.notices {
				if meant[name] {
					return false
				}
			}
			return true
		}), "a change that notifies it"))
	}
	for _, h := range parties {
		clear(h.notices)
	}
}

// anyHandler is the notice of a name that cannot be told.
const anyHandler = ""

// step looks at a task for each host, many at once, and then takes in what has come of that, in order.
func (p *preview) step(t *playbook.Task, parties []party) {
	if t.Kind == playbook.Module && (t.Module == nil || t.Module.Foreign) {
		p.inventive.Store(true)
	}
	all, k := parties, keywords{scope: p.scope(parties[0].host, t)}
	shared := k.flag("run_once") && k.choice("strategy") == "linear"
	if once := shared || t.Module != nil && t.Module.Once; k.problem != nil || once && p.shuffled && len(parties) > 1 {
		parties = doubting(parties, "which host comes first")
	} else if first := slices.IndexFunc(parties, func(h party) bool { return h.maybe == "" }); once && first >= 0 {
		parties = parties[:first+1]
	}
	glances, decider := make([]*glance, len(parties)), routeDecider(t)
	always := t.Kind != playbook.Module || isPretended(t) || len(t.Gathered("notify")) > 0 && p.handlersMatter()
	remote, delegated := t.Kind == playbook.Module && (t.Module == nil || !t.Module.Local), len(t.Gathered("delegate_to")) > 0
	var looking errgroup.Group
	atOnce := 1
	if remote {
		atOnce = 16
	}
	looking.SetLimit(atOnce)
	for i, h := range parties {
		g := &glance{preview: p, task: t, party: h, visits: remote && (delegated || !p.reached[ownRoute{h.host, decider}])}
		if glances[i] = g; always || g.visits {
			looking.Go(func() error { g.look(); return nil })
		}
	}
	_ = looking.Wait() // none fails

	for _, g := range glances {
		for _, v := range g.seen {
			if p.see(v); v.host != "" && p.play.hosts.has(v.host) {
				p.meet(p.Root.Dir, v.host)
			}
			if !v.Delegated && v.Maybe == "" {
				p.reached[ownRoute{g.host, decider}] = true
			}
		}
		if shared {
			g.settle(all)
		} else {
			g.settle([]party{g.party})
		}
	}
	if t.Kind == playbook.Meta {
		p.meta(t, glances)
	}
	p.include(t, glances)
}

func (p *preview) handlersMatter() bool {
	return slices.ContainsFunc(slices.Concat(p.handlerGroups()...), func(h *handler) bool {
		return h.Kind != playbook.Module || isPretended(h.Task) || len(h.Gathered("delegate_to")) > 0 || routeDecider(h.Task) != nil
	})
}

// routeDecider returns the nearest node or role below the play that has a say in a task's route, or nil.
func routeDecider(t *playbook.Task) any {
	decides := func(maps ...*value.Map) bool {
		return slices.ContainsFunc(maps, func(vars *value.Map) bool {
			return slices.ContainsFunc(vars.Entries(), func(e value.Entry) bool { return slices.Contains(routeVariables, e.Name()) })
		})
	}
	for node := range t.Lineage() {
		if node == t.Play.Root {
			break
		} else if role := node.Role; node.Kind == playbook.RoleBody && decides(role.Defaults, role.Vars, role.Given, role.Params) {
			return role
		}
		for _, keyword := range connectionKeywords {
			if node.Keywords.Value(keyword) != nil {
				return node
			}
		}
		if decides(node.Vars(), node.Params) {
			return node
		}
	}
	return nil
}

// include walks what the hosts have named. Those that name the same, with the same item, go together.
func (p *preview) include(t *playbook.Task, glances []*glance) {
	type key struct {
		target playbook.Target
		loop   string
	}
	var order []named
	parties := map[key][]party{}
	for _, g := range glances {
		for _, in := range g.named {
			k := key{in.target, value.Repr(in.loop)}
			if n := len(parties[k]); n == 0 {
				order = append(order, in)
			} else if parties[k][n-1].host == g.host {
				continue
			}
			parties[k] = append(parties[k], party{g.host, in.maybe})
		}
	}
	const deepest = 100
	for _, in := range order {
		these := parties[key{in.target, value.Repr(in.loop)}]
		if slices.Contains(p.within, in.target) && (in.maybe != "" || len(p.within) > deepest) { // a round more would show nothing new
			continue
		}
		node, offer, err := p.play.loader.Include(t, in.target, in.loop)
		if err != nil {
			for _, h := range these {
				v := p.newVisit(t, h)
				if v.Failure = fault.Of(err); h.maybe != "" || t.MayFail() {
					v.Failure, v.Unknown = nil, "whether it is reached; it cannot be loaded: "+fault.FirstLine(err)
				}
				p.see(v)
			}
			continue
		}
		p.accept(offer)
		p.within = append(p.within, in.target)
		p.list([]*playbook.Task{node}, these)
		p.within = p.within[:len(p.within)-1]
	}
}
