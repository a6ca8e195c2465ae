package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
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
