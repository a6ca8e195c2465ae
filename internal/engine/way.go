package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/wrap"
	"github.com/pinhop/pinhop/resolver"
)

// way is a target as a modules.Way.
type way struct{ *target }

func (w way) OnController(ctx context.Context) (bool, error) {
	if w.overSSH() {
		return false, nil
	}
	route, err := w.resolve(ctx)
	return err == nil && route.Connection == "local", err
}

func (w way) Fact(name string) string {
	e, _, _ := factsOf{w.scopeOf(w.host())}.Get(name) // one that is never gathered is not there
	text, _ := value.Text(e.Value)
	return text
}

func (w way) Peer(ctx context.Context, overrides map[string]string) (*modules.Peer, error) {
	local, err := w.OnController(ctx)
	if err != nil {
		return nil, err
	}
	far, delegated := overridden{w.undelegated(), nil}, w.delegatedBy != ""
	peer, err := far.describe(overrides)
	connection, _ := far.setting("ansible_connection") // the resolver reports what is wrong with it
	switch saysLocal := playbook.ShortName(connection) == "local"; {
	case err != nil:
		return nil, err
	case local && (!delegated || saysLocal && inventory.IsLocalhost(peer.Address)), delegated && w.host() == w.job.host:
		return nil, nil
	case delegated && !local:
		return peer, nil
	case delegated && saysLocal: // as under `connection: local`, which does not make the two ends one
		far.set("ansible_connection", "ssh")
	}
	for name, text := range overrides {
		far.set(name, text)
	}
	peer.Controller = &shell.Host{Open: w.local.In(w.Root.Dir), Executable: "/bin/sh"}
	peer.Hold = far.hold
	return peer, nil
}

// undelegated returns the play's host as the target, without what a delegate has added to its variables.
func (w way) undelegated() *target {
	a, s := *w.attempt, *w.k.scope
	a.k, s.made = keywords{scope: &s}, w.given
	return &target{attempt: &a, name: s.host.name, meant: s.host, given: w.given, scopes: map[*host]*scope{s.host: &s}}
}

// overridden is a target with variables above all others, for arguments of a task that say how to connect.
type overridden struct {
	*target
	above []resolver.Var
}

func (o *overridden) set(name, text string) {
	o.above = append(o.above, resolver.Var{Name: name, Value: text, Source: o.task.At.String(), Scope: resolver.OnTask, Rank: 1 << 20})
}

// Vars is as in resolver.Inventory.
func (o overridden) Vars(ctx context.Context, name string) ([]resolver.Var, error) {
	vars, err := o.target.Vars(ctx, name)
	if name == o.name {
		vars = slices.Concat(vars, o.above)
	}
	return vars, err
}

// describe returns the connection variables as they are written.
func (o overridden) describe(overrides map[string]string) (peer *modules.Peer, err error) {
	get := func(spellings ...string) string {
		if text, ok := overrides[spellings[len(spellings)-1]]; ok {
			return text
		}
		text, problem := o.setting(spellings...)
		err = cmp.Or(err, problem)
		return cmp.Or(text, o.Variables[spellings[0]])
	}
	peer = &modules.Peer{
		Address: cmp.Or(get("ansible_host", "ansible_ssh_host"), o.name), Port: get("ansible_port", "ansible_ssh_port"),
		User: get("ansible_user", "ansible_ssh_user"), KeyFile: get("ansible_private_key_file", "ansible_ssh_private_key_file"),
		Password: get("ansible_password", "ansible_ssh_pass", "ansible_ssh_password"),
		Args:     strings.Join([]string{get("ansible_ssh_args"), get("ansible_ssh_common_args"), get("ansible_ssh_extra_args")}, " "),
	}
	become, problem := o.escalation()
	peer.Become = become
	return peer, cmp.Or(err, problem, o.k.problem)
}

func (o overridden) hold(ctx context.Context) (program string, env []string, release func(), err error) {
	task := o.forDaemon()
	task.Inventory = o
	if err := o.clearBy(ctx, task); err != nil {
		return "", nil, nil, err
	}
	ticket, release, err := o.client.Hold(ctx, task)
	if err != nil {
		return "", nil, nil, err
	}
	if program, env, err = wrap.RemoteShell(o.cfg.Caller, ticket); err != nil {
		release()
		return "", nil, nil, fault.New("cannot give rsync the route to %q: %v", o.name, err)
	}
	return program, env, release, nil
}
