package inventory

import (
	"slices"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/value"
)

// These are for a run, which changes its inventory as it goes. Its Reader must serve nobody else.

// SetPlaybookDir replaces the folder that has further group_vars and host_vars.
func (v *View) SetPlaybookDir(dir config.File) error {
	v.playbookDir, v.groupDirs.play, v.hostDirs.play = dir, nil, nil
	v.forget()
	return v.addVarsDirs(dir, &v.groupDirs.play, &v.hostDirs.play)
}

func (v *View) forget() {
	clear(v.byMembership)
	clear(v.scopes)
	v.members = nil
}

// Add lists a host, if it is new, gives it variables and puts it in groups. It reports whether that changed anything.
func (v *View) Add(name string, groups []string, vars *value.Map) (changed bool) {
	if v.source, changed = "", !v.Has(name); len(v.cfg.Inventories) > 0 {
		v.source = v.cfg.Inventories[0].Path
	}
	if changed {
		v.addHost(v.groups["all"], name)
	}
	h := v.hosts[name]
	h.vars = *h.vars.Clone() // tasks that are under way may be reading them
	for _, e := range vars.Entries() {
		before, had := h.vars.Get(e.Key)
		v.settings.set(&h.vars, e)
		changed = changed || !had || !value.Equal(before.Value, h.vars.Value(e.Key))
	}
	for _, group := range groups {
		joined, _ := v.Join(name, group, nil) // only parents can make a circle
		changed = changed || joined
	}
	if len(groups) == 0 && len(h.in.ancestry()) == 0 {
		v.addHost(v.groups["ungrouped"], name)
	}
	v.members = nil
	return changed
}

// Join puts a host in a group, and that in its parents, making those that are new. It reports whether that changed anything.
func (v *View) Join(name, group string, parents []string) (changed bool, err error) {
	if !v.Has(name) { // the implicit localhost
		h, _ := v.host(name)
		v.addHost(v.groups["all"], name).vars = h.vars
		v.members = nil
	}
	g, groups := v.group(group), len(v.order)
	regrouped := len(g.parents) == 0 && g.Name != "all"
	for _, parent := range parents {
		p := v.group(parent)
		regrouped = regrouped || !slices.Contains(g.parents, p)
		if err := p.addChild(g, value.Pos{File: "group_by"}); err != nil {
			return false, err
		}
	}
	h, ungrouped := v.hosts[name], v.groups["ungrouped"]
	if changed = !slices.Contains(h.in.groups, g); changed && g != ungrouped && g.Name != "all" && slices.Contains(h.in.groups, ungrouped) {
		if i := slices.Index(ungrouped.Hosts, name); i == 0 { // as when group_by goes through them in order
			ungrouped.Hosts = ungrouped.Hosts[1:]
		} else if i > 0 {
			ungrouped.Hosts = slices.Concat(ungrouped.Hosts[:i], ungrouped.Hosts[i+1:])
		}
		v.members.forget(ungrouped)
	}
	if v.addHost(g, name); changed {
		v.members.forget(g)
	}
	if regrouped || len(v.order) > groups {
		for _, other := range v.order {
			other.depth = 0
		}
		v.forget()
		err = v.settle()
	}
	return changed || regrouped, err
}
