package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// isPretended reports whether a task only changes variables or the inventory, which a foresight follows.
func isPretended(t *playbook.Task) bool {
	return t.Kind == playbook.Module && t.Module != nil && t.Module.Local && slices.Contains([]string{"set_fact", "include_vars", "add_host", "group_by"}, t.Module.Name)
}

// pretend runs such a task, with a stand-in for each argument that cannot be told.
func (g *glance) pretend(a *attempt, maybe string) {
	m, here := g.task.Module, fmt.Sprintf("%s at %s", g.task.Module.Name, g.task.At)
	a.target = a.aim()
	_, args, err := a.arguments()
	vague := map[string]bool{}
	if err != nil && len(g.task.Maps) == 0 {
		args, err = new(value.Map), nil
		for _, e := range g.task.Args.Entries() {
			if problem := a.k.renderInto(args, value.MapOf(e.Key, e.Value), ""); problem != nil {
				args.Set(value.Entry{Key: e.Key, Value: lookup.StandIn(g.awaited(problem)), Pos: e.Pos})
				vague[e.Name()] = true
			}
		}
	}
	if err = cmp.Or(err, a.k.problem); m.Name == "add_host" || m.Name == "group_by" {
		g.regroup(a, args, here, maybe, func(names ...string) bool {
			return err == nil && !slices.ContainsFunc(names, func(name string) bool { return vague[name] })
		})
		return
	}
	if err != nil || m.Name == "include_vars" && len(vague) > 0 || a.execute(m, args) != nil || a.result.Value("failed") == true {
		g.opens = true
		return
	}
	for _, l := range a.learned {
		l.facts, l.set, l.included = nil, l.set.Clone(), l.included.Clone()
		for _, vars := range []*value.Map{l.set, l.included} {
			for _, e := range vars.Clone().Entries() {
				if maybe != "" {
					vars.Put(e.Key, lookup.StandIn(maybe))
				} else if vague[e.Name()] {
					vars.Put(e.Key, args.Value(e.Key))
				}
			}
		}
		g.learned = append(g.learned, l)
	}
}

// regroup pretends add_host or group_by. Known reports whether some of its arguments can be told.
func (g *glance) regroup(a *attempt, args *value.Map, here, maybe string, known func(names ...string) bool) {
	adds := g.task.Module.Name == "add_host"
	isNamed, isGrouped := known("name", "host", "hostname", "key"), known("groups", "group", "groupname", "parents")
	if g.thorough && isNamed && isGrouped && (adds || maybe == "") {
		before := len(g.play.hosts.names())
		if a.execute(g.task.Module, args) == nil && a.result.Value("failed") != true && maybe == "" {
			return
		} else if after := g.play.hosts.names(); len(after) > before {
			g.doubted[after[before]] = maybe
		}
	}
	if g.shifting = here; adds {
		g.shifted["all"] = true
	} else {
		g.regrouped = here
	}
	for _, option := range []string{"groups", "group", "groupname", "key", "parents"} {
		for _, names := range value.Strs(value.AsList(args.Value(option))) {
			for name := range strings.SplitSeq(names, ",") {
				g.shifted[strings.TrimSpace(name)] = true
			}
		}
	}
}
