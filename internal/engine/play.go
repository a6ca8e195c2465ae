package engine

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// play is one play of a run.
type play struct {
	*run
	*playbook.Play
	name      string
	answers   *value.Map // to vars_prompt
	varsFiles sync.Map   // by position, those whose names are no templates
	public    atomic.Pointer[public]
	// before holds the tasks that --start-at-task passes over.
	before map[*playbook.Task]bool
	// unsettled is set only in a scout's play, and holds the names that its tasks register.
	unsettled map[string]bool

	strategy      string
	forceHandlers bool
	tolerance     float64 // max_fail_percentage

	// mu guards the rest, and the state of every host.
	mu         sync.Mutex
	all, batch []*host
	lists      map[string]any // the variables that list hosts, until one fails
	listsStale bool           // from the next batch on
	handlers   [][]*handler
	throttles  map[value.Pos]chan struct{}
	// failures counts the hosts of the batch for max_fail_percentage. Broken is set when there are too many, and over by end_play.
	failures     int
	broken, over bool
}

// public is the roles whose variables a whole play sees. It is replaced, never changed.
type public struct {
	roles          []*playbook.Role
	defaults, vars *value.Map
}

// unstarted returns a play that has variables, but no hosts.
func (r *run) unstarted(loaded *playbook.Play) *play {
	p := &play{run: r, Play: loaded, answers: new(value.Map), lists: map[string]any{}, throttles: map[value.Pos]chan struct{}{}}
	p.offerAfresh()
	return p
}

// offerAfresh takes back what includes have added.
func (p *play) offerAfresh() {
	p.handlers = nil
	p.public.Store(new(public))
	p.accept(p.Offer)
}

// accept adds handlers and public roles.
func (p *play) accept(offer playbook.Offer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, group := range offer.Handlers {
		p.addHandlers(group)
	}
	if len(offer.Roles) == 0 {
		return
	}
	before := p.public.Load()
	after := &public{slices.Concat(before.roles, offer.Roles), before.defaults.Clone(), before.vars.Clone()}
	for _, role := range offer.Roles {
		layAll := func(onto *value.Map, part func(*playbook.Role) *value.Map) {
			for _, vars := range append(ofDependencies(role, part), part(role)) {
				for _, e := range vars.Entries() {
					p.lay(onto, e)
				}
			}
		}
		layAll(after.defaults, defaultsOf)
		layAll(after.vars, varsOf)
	}
	p.public.Store(after)
}

// open renders the play's name and finds its hosts. It returns the patterns too.
func (p *play) open() (patterns []string, err error) {
	if err := p.hosts.enter(p.Root.Dir); err != nil {
		return nil, err
	}
	k := keywords{scope: p.scope(nil, p.Root)}
	patterns = value.Strs(flattened(k.of(p.Root.Keywords, "hosts").Value))
	if err := cmp.Or(k.err, k.problem); err != nil {
		return nil, err
	}
	p.name = cmp.Or(k.title(p.Root), strings.Join(patterns, ","))
	names, err := p.hosts.choose(joinPatterns(patterns))
	for _, name := range names {
		p.all = append(p.all, p.hosts.host(name))
	}
	return patterns, err
}

func ordered(hosts []*host, order string) []*host {
	if hosts = slices.Clone(hosts); strings.HasSuffix(order, "sorted") {
		slices.SortFunc(hosts, byName)
	}
	if strings.HasPrefix(order, "reverse") {
		slices.Reverse(hosts)
	} else if order == "shuffle" {
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	}
	return hosts
}

// joinPatterns makes one pattern of several, each of which may have colons between its terms.
func joinPatterns(patterns []string) string {
	if len(patterns) == 1 {
		return patterns[0]
	}
	var terms []string
	for _, pattern := range patterns {
		terms = append(terms, inventory.Terms(pattern)...)
	}
	return strings.Join(terms, ",") + ","
}

// title returns a node's name, rendered if it can be.
func (s *scope) title(t *playbook.Task) string {
	e, _ := t.Keywords.Get("name")
	if rendered, err := s.render(e); err == nil && rendered != nil {
		return value.Str(rendered)
	}
	return t.Name()
}

// play runs a play, and reports whether the playbook goes on.
func (r *run) play(loaded *playbook.Play) (goOn bool, err error) {
	p := r.unstarted(loaded)
	r.current.Store(p)
	if err := p.prompt(); err != nil {
		return false, err
	} else if _, err := p.open(); err != nil {
		return false, err
	} else if err := p.holdRules(p.all, nil); err != nil {
		return false, err
	}
	k := keywords{scope: p.scope(nil, p.Root)}
	p.strategy, p.forceHandlers, p.tolerance = k.choice("strategy"), k.flag("force_handlers"), 100
	if e, _ := k.nearest("max_fail_percentage"); e.Value != nil {
		if p.tolerance, err = strconv.ParseFloat(strings.TrimSuffix(value.Str(e.Value), "%"), 64); err != nil {
			return false, fault.At(e.Pos, "max_fail_percentage must be a number")
		} else if p.strategy != "linear" {
			p.tolerance = 100
			r.Warn(fault.At(e.Pos, "max_fail_percentage has no effect with the strategy %s, as in Ansible", p.strategy).Error())
		}
	}
	serial, _ := k.nearest("serial")
	batches, err := batchesOf(ordered(p.all, k.choice("order")), serial)
	if err := cmp.Or(k.problem, err); err != nil {
		return false, err
	}
	if len(batches) == 0 {
		r.report(report.Event{Kind: report.PlayStart, Text: p.name}, report.Event{Kind: report.NoHosts})
		return true, nil
	}
	p.findStart()
	lookAhead, stop := p.scout(batches)
	defer stop()
	for i, batch := range batches {
		if lookAhead(i); !p.runBatch(batch) {
			return false, nil
		} else if p.over {
			break
		}
	}
	return true, nil
}

// findStart notes the tasks before that of --start-at-task, if it has not been met in an earlier play.
func (p *play) findStart() {
	p.before = map[*playbook.Task]bool{}
	for t := range playbook.Leaves(slices.Concat(p.Sections[:]...)) {
		if p.startAt == "" {
			return
		}
		if matches := pyregex.Wildcard(p.startAt); t.Name() == p.startAt || matches(t.Name()) || matches(fullName(t, t.Name())) {
			p.startAt = ""
		} else {
			p.before[t] = true
		}
	}
	p.before[p.Gather] = p.startAt != ""
}

// fullName returns what a task is called in its banner, given its own name.
func fullName(t *playbook.Task, name string) string {
	if name = cmp.Or(name, t.Action); t.Kind == playbook.IncludeRole && t.Name() == "" {
		name += " : " + value.Str(cmp.Or(t.Args.Value("name"), t.Args.Value("role")))
	}
	if t.Role != nil && t.Kind != playbook.IncludeRole {
		return t.Role.FullName() + " : " + name
	}
	return name
}

// hostList returns one of the variables that list the play's hosts.
func (p *play) hostList(name string) any {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lists[name] == nil {
		hosts := p.batch
		if strings.HasPrefix(name, "ansible_play_hosts") {
			hosts = p.all
		}
		var names []string
		for _, h := range hosts {
			if name == "ansible_play_hosts_all" || !h.doomed && !h.unreachable {
				names = append(names, h.name)
			}
		}
		p.lists[name] = value.Roster(names)
	}
	return p.lists[name]
}
