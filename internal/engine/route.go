package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/proxy"
	"github.com/pinhop/pinhop/resolver"
)

// target is the host that an attempt names, and the resolver.Inventory by which it is found. The
// resolver decides which machine that is; this only says what the variables are.
type target struct {
	*attempt
	name, delegatedBy string
	meant             *host
	scopes            map[*host]*scope
	// given holds the connection variables that come from keywords, flags and settings.
	given *value.Map
}

// aim renders delegate_to.
func (a *attempt) aim() *target {
	t := &target{attempt: a, name: a.host.name, given: a.k.givenVariables(), scopes: map[*host]*scope{a.host: a.k.scope}}
	e, _ := a.k.nearest("delegate_to")
	if e.Value == nil {
		t.meant = a.host
		return t
	}
	t.name, t.delegatedBy, a.delegate = value.Str(e.Value), a.host.name, value.Str(e.Value)
	a.k.made = t.given.Clone()
	a.k.made.Put("ansible_delegated_vars", value.MapOf(t.name, t.scopeOf(t.host())))
	spell(a.k.made, value.Name(t.name), func(spellings []string) (value.Entry, bool) {
		text, _, _ := t.variable(t.host(), spellings...) // what is wrong with one comes again when something is sent
		return value.Entry{Value: value.Name(text)}, text != ""
	})
	if address := value.Str(a.k.made.Value("ansible_host")); address != t.name {
		a.address = address
	}
	return t
}

func (t *target) request() resolver.Request {
	return resolver.Request{Name: t.name, DelegatedBy: t.delegatedBy, Inventory: t}
}

func (t *target) forDaemon() proxy.Task {
	return proxy.Task{
		RunID: t.id, Name: t.name, DelegatedBy: t.delegatedBy, Inventory: t,
		Title: t.writtenName(), Source: t.task.At.String(), Tally: t.count,
	}
}

// host returns the one that is meant. If the name is refused, that comes again when something is sent.
func (t *target) host() *host {
	if t.meant == nil {
		name := t.name
		if !t.hosts.has(name) && !inventory.IsLocalhost(name) {
			identified, _ := t.resolver.Identify(t.ctx, t.cfg, t.request())
			name = cmp.Or(identified, name)
		}
		t.meant = t.hosts.host(name)
	}
	return t.meant
}

// scopeOf returns another host's variables within this task and this item.
func (t *target) scopeOf(h *host) *scope {
	if t.scopes[h] == nil {
		s := t.scope(h, t.task)
		for _, name := range []any{"ansible_loop", t.k.top.Value("ansible_loop_var"), t.k.top.Value("ansible_index_var")} {
			if e, ok := t.k.top.Get(name); ok {
				s.top.Set(e)
			}
		}
		s.makeUp()
		t.scopes[h] = s
	}
	return t.scopes[h]
}

// definition renders what one layer says of a variable, and reports whether that sets it.
func (t *target) definition(s *scope, rank int, e value.Entry) (resolver.Var, bool) {
	v := resolver.Var{Name: e.Name(), Source: cmp.Or(e.Pos.String(), "the playbook"), Scope: s.stack[rank].scope, Rank: rank}
	if v.Scope == resolver.OnTask && s.host != t.job.host { // whoever writes a task thinks of the play's host
		as := *s
		as.playHost, s = t.job.host, &as
	}
	rendered, err := s.overFacts(e).render(e)
	if err != nil {
		v.Problem = strings.TrimPrefix(fault.FirstLine(err), v.Source+": ")
		return v, true
	}
	v.Value = strings.Join(value.Strs(value.AsList(rendered)), ",")
	return v, rendered != nil && rendered != jinja.Omit
}

// variable returns a host's value of the last of some spellings that is set, passing over facts.
func (t *target) variable(h *host, spellings ...string) (text string, set bool, err error) {
	s := t.scopeOf(h)
	for _, name := range slices.Backward(spellings) {
		if found := t.definitions(s, name, false); len(found) > 0 && found[0].Problem != "" {
			return "", true, fault.At(found[0].Source, "%s: %s", name, found[0].Problem)
		} else if len(found) > 0 {
			return found[0].Value, true, nil
		}
	}
	return "", false, s.err
}

// definitions returns the one that wins and, if they are wanted, the host's own that it hides. A winner
// that is null or omitted leaves the variable unset.
func (t *target) definitions(s *scope, name string, withOwn bool) (found []resolver.Var) {
	for rank, l := range slices.Backward(s.stack) {
		e, ok := l.get(name)
		isOwn := l.scope == resolver.Learned || l.scope == resolver.Listed
		if !ok || l.scope == "" || len(found) > 0 && (!isOwn || found[len(found)-1].Scope == l.scope) {
			continue
		}
		v, set := t.definition(s, rank, e)
		if set {
			found = append(found, v)
		}
		if len(found) == 0 || !withOwn {
			break
		}
	}
	return found
}

// Has is as in resolver.Inventory.
func (t *target) Has(_ context.Context, name string) (bool, error) { return t.hosts.has(name), nil }

// Vars is as in resolver.Inventory.
func (t *target) Vars(_ context.Context, name string) (vars []resolver.Var, err error) {
	const keywordRank, flagRank = -1, -2
	s := t.scopeOf(t.hosts.host(name))
	for _, variable := range routeVariables {
		compared := strings.HasSuffix(variable, "_host") || variable == "ansible_connection" || strings.HasPrefix(variable, "container_") || variable == "physical_host_addr"
		vars = append(vars, t.definitions(s, variable, compared)...)
		if text := t.Variables[variable]; text != "" {
			vars = append(vars, resolver.Var{Name: variable, Value: text, Source: "command line", Scope: resolver.Shared, Rank: flagRank})
		}
	}
	k := keywords{scope: t.k.scope}
	for variable, keyword := range connectionKeywords {
		if e, node := k.nearest(keyword); e.Value != nil {
			v := resolver.Var{Name: variable, Value: value.Str(e.Value), Source: e.Pos.String(), Scope: resolver.OnTask, Rank: keywordRank}
			if node == t.Root || node.Role != node.Parent.Role {
				v.Scope = resolver.Shared
			}
			vars = append(vars, v)
		}
	}
	return vars, cmp.Or(s.err, k.problem)
}

// Hosts is as in resolver.Inventory.
func (t *target) Hosts(context.Context) ([]resolver.Listing, error) {
	d := t.hosts
	d.mu.Lock()
	listings, edition := d.listings, d.edition
	d.mu.Unlock()
	if listings != nil {
		return listings, nil
	}
	lasting := true
	for _, name := range d.names() {
		address, rendered, err := t.ownAddress(d.host(name))
		if listings, lasting = append(listings, resolver.Listing{Name: name, Address: address}), lasting && !rendered; err != nil {
			return nil, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if lasting && d.edition == edition {
		d.listings = listings
	}
	return listings, nil
}

// ownAddress returns the address that a host has without the play and -e, or "" if it has none that can be told.
func (t *target) ownAddress(h *host) (address string, rendered bool, err error) {
	layers, err := h.scope.layers()
	for _, name := range []string{"ansible_ssh_host", "ansible_host"} {
		for _, l := range slices.Backward(layers) {
			if e, ok := l.get(name); ok && (l.scope == resolver.Learned || l.scope == resolver.Listed) {
				if _, vaulted := e.Value.(value.Vaulted); vaulted || value.IsTemplate(e.Value) {
					e.Value, _ = t.play.scope(h, t.task).overFacts(e).render(e)
					rendered = true
				}
				address, _ = value.Text(e.Value)
				return address, rendered, err
			}
		}
	}
	return "", false, err
}

// setting returns a connection variable, or else its keyword, its flag or its setting.
func (t *target) setting(spellings ...string) (string, error) {
	text, set, err := t.variable(t.host(), spellings...)
	if !set && err == nil {
		var rendered any
		e, _ := t.given.Get(spellings[0])
		if rendered, err = t.k.render(e); rendered != nil && rendered != jinja.Omit {
			text = value.Str(rendered)
		}
	}
	return text, err
}

// overSSH reports whether the connection type is one that the daemon serves.
func (t *target) overSSH() bool {
	connection, _ := t.setting("ansible_connection") // the resolver reports what is wrong with it
	return connection == "" || slices.Contains(resolver.Connections(), connection)
}

// machine returns what is equal for tasks that are known to run in one place.
func (t *target) machine() string {
	if !t.overSSH() {
		return ""
	}
	address, _, _ := t.variable(t.host(), "ansible_host", "ansible_ssh_host") // without one, nothing runs
	return cmp.Or(address, t.host().name)
}

// resolve applies the guards on the controller, for what does not need the daemon.
func (t *target) resolve(ctx context.Context) (*resolver.Route, error) {
	route, err := t.resolver.Resolve(ctx, t.cfg, t.request())
	if err != nil {
		t.recordRefusal(ctx, err)
		return nil, err
	}
	for _, warning := range route.Warnings {
		t.run.Warn(warning)
	}
	return route, nil
}

// open starts a process where the task runs.
func (t *target) open(ctx context.Context, launch shell.Launch) (shell.Process, error) {
	if err := t.clear(ctx); err != nil {
		return nil, err
	} else if t.overSSH() {
		p, err := t.client.Borrow(ctx, t.forDaemon(), launch.Key, launch.Line, launch.Terminal)
		if err != nil {
			return nil, err
		}
		return p, nil
	}
	route, err := t.resolve(ctx)
	if err != nil {
		return nil, err
	} else if route.Connection != "local" {
		return nil, fault.At(route.From["connection"], "pinhop play does not support the connection type %q of %q", route.Connection, route.Name).
			WithHint("it has ssh and local; run this playbook with `pinhop wrap -- ansible-playbook`")
	}
	return t.local.In(t.Root.Dir)(ctx, launch)
}
