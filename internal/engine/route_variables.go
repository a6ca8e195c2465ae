package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/resolver"
)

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
