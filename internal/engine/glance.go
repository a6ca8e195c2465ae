package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// glance is a preview of one task for one host.
type glance struct {
	*preview
	party
	task *playbook.Task
	// visits says that it is still of interest where the task goes.
	visits bool

	// runs says that some item may run, and surely that one will.
	runs, surely bool
	seen         []*Visit
	named        []named
	notices      []string
	learned      []learned // without a host where it is the play's
	opens        bool      // it may set any variable
}

// named is what an include may name.
type named struct {
	inclusion
	maybe string
}

func (g *glance) fresh(loop *value.Map) *scope {
	s := g.play.scope(g.host, g.task)
	s.makeUp()
	s.top.Update(loop)
	for _, l := range g.learned { // later items see what earlier ones have set
		if l.host == nil {
			s.top.Update(l.set)
		}
	}
	return s
}

func (g *glance) look() {
	s := g.fresh(nil)
	terms, _ := g.task.Keywords.Get("loop")
	if terms.Value == nil {
		g.item(s, nil, g.maybe)
		return
	}
	control := keywords{scope: s}
	_, varsOfItem := control.loopVariables()
	items, err := s.items(terms)
	if err = cmp.Or(err, control.problem); err == nil {
		for i := range items {
			g.item(g.fresh(varsOfItem(items, i)), varsOfItem(items, i), g.maybe)
		}
		return
	}
	what := g.awaited(err)
	vars := varsOfItem([]any{nil}, 0)
	for _, e := range vars.Clone().Entries() {
		if !strings.HasSuffix(e.Name(), "_var") {
			vars.Put(e.Key, lookup.StandIn(what))
		}
	}
	g.item(g.fresh(vars), vars, cmp.Or(g.maybe, what))
}

// awaited says what an error leaves to the run. It quotes no value.
func (g *glance) awaited(err error) string {
	if what, ok := jinja.Awaited(err.Error()); ok {
		return what
	} else if jinja.IsUndefined(err) {
		return fmt.Sprintf("a variable at %s that is not defined yet", g.task.At)
	}
	return fmt.Sprintf("a template at %s that fails so far", g.task.At)
}

func (g *glance) item(s *scope, loop *value.Map, maybe string) {
	for _, e := range g.task.Gathered("when") {
		for _, condition := range value.AsList(e.Value) {
			holds, err := s.env.Holds(condition, e.Pos, s)
			if err == nil && !holds || err != nil && slices.ContainsFunc(conjuncts(condition), func(part string) bool {
				holds, err := s.env.Holds(part, e.Pos, s)
				return err == nil && !holds
			}) {
				return
			} else if err != nil {
				maybe = cmp.Or(maybe, g.awaited(err))
			}
		}
	}
	g.runs, g.surely = true, g.surely || maybe == ""
	a := s.apart()
	a.k.problem = nil // of no_log, which then counts as set
	switch {
	case g.task.Kind == playbook.Meta:
	case g.task.Kind != playbook.Module:
		if err := cmp.Or(s.err, a.include(loop)); err != nil {
			v := g.newVisit(g.task, party{g.host, maybe})
			g.seen, g.opens = append(g.seen, g.failed(v, a, err)), true
		} else {
			g.named = append(g.named, named{a.includes[0], maybe})
		}
	case isPretended(g.task):
		g.pretend(a, maybe)
	case g.visits:
		g.seen = append(g.seen, g.visit(a, maybe))
	}
	k := keywords{scope: s}
	if g.notices = append(g.notices, value.Strs(flattened(k.value("notify")))...); k.problem != nil {
		g.notices = append(g.notices, anyHandler)
	}
}

var conditionParts = lazyregexp.New(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[(\[{}\])]|\b(?:and|or|if)\b`)

// conjuncts returns the parts of a condition that is nothing but "A and B and …".
func conjuncts(condition any) (parts []string) {
	text, _ := condition.(string)
	depth, start := 0, 0
	for _, at := range conditionParts().FindAllStringIndex(text, -1) {
		switch token := text[at[0]:at[1]]; {
		case token == "(", token == "[", token == "{":
			depth++
		case token == ")", token == "]", token == "}":
			depth--
		case depth == 0 && token == "and":
			parts, start = append(parts, text[start:at[0]]), at[1]
		case depth == 0 && (token == "or" || token == "if"):
			return nil
		}
	}
	if parts == nil {
		return nil
	}
	return append(parts, text[start:])
}

// settle gives some hosts what the task would have left them.
func (g *glance) settle(receivers []party) {
	for _, name := range g.notices {
		g.host.notices[name] = true
	}
	all := slices.Clone(g.learned)
	if name := g.task.Keywords.Value("register"); name != nil {
		all = append(all, learned{set: value.MapOf(name, lookup.StandIn("the result "+value.Str(name)))})
	}
	for _, h := range receivers {
		if g.opens {
			h.opened = fmt.Sprint("the task at ", g.task.At)
		}
		for _, l := range all {
			l.host = cmp.Or(l.host, h.host)
			g.play.learn(l)
			if slices.ContainsFunc(slices.Concat(l.set.Entries(), l.included.Entries()), func(e value.Entry) bool { return decidesRoute(e.Name()) }) {
				delete(g.reached, ownRoute{l.host, nil})
			}
		}
	}
}

func (p *preview) meta(t *playbook.Task, glances []*glance) {
	var flushing []party
	for _, g := range glances {
		switch action := value.Str(t.Args.Value(modules.FreeForm)); {
		case action == "flush_handlers" && g.runs:
			flushing = append(flushing, g.party)
		case action == "refresh_inventory":
			p.shifting, p.shifted["all"] = fmt.Sprint("refresh_inventory at ", t.At), true
		case !g.surely:
		case action == "end_host":
			g.ended = true
		case action == "end_role":
			g.leaving = t.Role
		case action == "end_batch", action == "end_play":
			for _, h := range p.batch {
				h.ended, p.over = true, action == "end_play"
			}
		}
	}
	if !t.IsHandler {
		p.flush(flushing)
	}
}

// failed says in a visit what kept the task from being foreseen.
func (g *glance) failed(v *Visit, a *attempt, err error) *Visit {
	_, waits := jinja.Awaited(err.Error())
	switch {
	case waits, v.Maybe != "", g.task.MayFail(), jinja.IsUndefined(err) && g.inventive.Load():
		v.Unknown = g.awaited(err)
	case a.secret:
		v.Failure = fault.At(g.task.At, "a template fails, in a task with no_log")
	default:
		v.Failure = err
	}
	v.Undefined = v.Failure != nil && jinja.IsUndefined(err)
	return v
}
