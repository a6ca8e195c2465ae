package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/resolver"
)

// Visit is where a task is foreseen to go, for one host and one item. One without a task is about a whole play.
type Visit struct {
	Play, Task string // as they are written
	PlayAt, At value.Pos
	Host       string // the play's
	Name       string // what is asked for, if that can be told
	Delegated  bool
	// Maybe is what decides whether it runs at all, if only a run can tell.
	Maybe string

	// One of these four is set.
	Route   *resolver.Route
	Refusal error  // the resolver's
	Failure error  // any other that is certain
	Unknown string // what only a run can tell
	// Undefined says that the failure is a variable that a run might yet be given.
	Undefined bool

	host   string // the one that is meant
	record *recording
}

func (p *preview) newVisit(t *playbook.Task, h party) *Visit {
	return &Visit{Play: p.name, PlayAt: p.Root.At, Task: fullName(t, cmp.Or(t.Name(), t.Action)), At: t.At, Host: h.name, Maybe: h.maybe}
}

func (g *glance) visit(a *attempt, maybe string) *Visit {
	v := g.newVisit(g.task, party{g.host, maybe})
	if _, _ = a.k.nearest("delegate_to"); a.k.problem != nil {
		v.Delegated = true
		return g.failed(v, a, a.k.problem)
	} else if a.k.err != nil {
		return g.failed(v, a, a.k.err)
	}
	t := a.aim()
	v.Name, v.Delegated, v.host, v.record = t.name, t.delegatedBy != "", t.host().name, &recording{target: t, vars: map[string][]resolver.Var{}}
	if g.shifted["all"] && t.name != "" && !t.hosts.has(v.host) && !inventory.IsLocalhost(v.host) {
		v.Unknown = "whether it comes from " + g.shifting
		return v
	} else if !g.resolves(v.host) {
		return v
	}
	request := t.request()
	request.Inventory = v.record
	if v.Route, v.Refusal = t.resolver.Resolve(t.ctx, t.cfg, request); v.Refusal != nil {
		if v.Unknown, _ = jinja.Awaited(v.Refusal.Error()); v.Unknown != "" {
			v.Refusal = nil
		}
	}
	return v
}

// CanRun reports whether Run has all that it needs for a login by SSH.
func (v *Visit) CanRun() bool {
	if v.record == nil || v.record.awaitsRun {
		return false
	}
	return v.Route != nil && v.Route.Target != nil || v.Unknown != "" && v.record.incomplete
}

// Setting returns a connection variable of a visit with a route, by the last of its spellings that is set, or "".
// It holds only while the visit is being shown.
func (v *Visit) Setting(spellings ...string) string {
	text, _ := v.record.setting(spellings...) // the route would have failed
	return cmp.Or(text, v.record.Variables[spellings[0]])
}

// Answer is what a command has printed, and the fingerprint of the key that its host has shown.
type Answer struct{ Output, HostKey string }

// Run runs a shell command where the visit leads. It is safe for concurrent use.
func (v *Visit) Run(command string) (Answer, error) {
	task := v.record.forDaemon()
	task.Inventory = v.record
	return v.record.probe(v.record.ctx, task, command)
}

// recording is the resolver.Inventory of a visit. It keeps its answers, since later tasks may change the variables.
type recording struct {
	*target
	mu   sync.Mutex
	vars map[string][]resolver.Var
	// incomplete says that some variable could not be told, and awaitsRun that running its lookups would not help.
	incomplete, awaitsRun bool
}

func (r *recording) Vars(ctx context.Context, name string) ([]resolver.Var, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if vars, known := r.vars[name]; known {
		return slices.Clone(vars), nil
	}
	vars, err := r.target.Vars(ctx, name)
	whole := err == nil
	for i, v := range vars {
		what, waits := jinja.Awaited(v.Problem)
		if !waits {
			continue
		}
		whole, r.incomplete, r.awaitsRun = false, true, r.awaitsRun || !strings.HasPrefix(what, "what the lookup ")
		if r.foresight != nil && strings.Contains(v.Name, "pass") { // which has no bearing on where work goes
			vars[i].Value, vars[i].Problem = inventory.Hidden, ""
		}
	}
	if whole {
		r.vars[name] = slices.Clone(vars)
	}
	return vars, err
}

func (r *recording) Hosts(ctx context.Context) ([]resolver.Listing, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.target.Hosts(ctx)
}
