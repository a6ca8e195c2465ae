package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/words"
)

// few is how many hosts or lines are shown one by one.
const few = 8

// namer tells of many hosts by their groups. Its zero value knows of none.
type namer struct {
	view  *inventory.View
	sizes map[string]int
	// inFull turns the summing up off.
	inFull bool
}

func newNamer(view *inventory.View) *namer { return &namer{view: view, sizes: map[string]int{}} }

func (n *namer) size(group string) int {
	if _, known := n.sizes[group]; !known {
		n.sizes[group] = len(n.view.Group(group).Members())
	}
	return n.sizes[group]
}

// list names hosts: a few one by one, and more by the groups that they fill, or else lie in.
func (n *namer) list(hosts []string) string {
	if len(hosts) <= few || n.inFull {
		return strings.Join(hosts, ", ")
	} else if n.view == nil {
		return finding.Some(hosts)
	}
	within := map[string][]string{}
	var groups []string
	for _, host := range hosts {
		for _, group := range n.view.GroupsOf(host) {
			if within[group] = append(within[group], host); len(within[group]) == 1 && group != "all" && group != "ungrouped" {
				groups = append(groups, group)
			}
		}
	}
	isWhole := func(group string) bool { return len(within[group]) == n.size(group) }
	slices.SortStableFunc(groups, func(a, b string) int { return cmp.Or(len(within[b])-len(within[a]), n.size(a)-n.size(b)) })
	told, parts := map[string]bool{}, []string{}
	for _, group := range slices.Concat(slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return !isWhole(group) }), groups) {
		if len(parts) == few || len(within[group]) < 2 || slices.ContainsFunc(within[group], func(host string) bool { return told[host] }) {
			continue
		}
		for _, host := range within[group] {
			told[host] = true
		}
		if isWhole(group) {
			parts = append(parts, fmt.Sprintf("%s (%s)", group, words.Count(n.size(group), "host")))
		} else {
			parts = append(parts, fmt.Sprintf("%s (%d of %d hosts)", group, len(within[group]), n.size(group)))
		}
	}
	if rest := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return told[host] }); len(rest) > 0 {
		parts = append(parts, finding.Some(rest))
	}
	return strings.Join(parts, ", ")
}

// sumUp returns a line for each of some ways. Where there are many, those that differ only in their address get one.
func (n *namer) sumUp(all []*Way, describe func(*Way) string) (lines []string) {
	for _, set := range alike(all, func(w *Way) string {
		if len(all) <= few || n.inFull {
			return fmt.Sprintf("%p", w)
		}
		return describe(w.anywhere())
	}) {
		var hosts []string
		for _, w := range set {
			hosts = append(hosts, w.Host)
		}
		if len(set) == 1 {
			lines = append(lines, hosts[0]+"  "+describe(set[0]))
		} else {
			lines = append(lines, n.list(hosts)+"  "+describe(set[0].anywhere()))
		}
	}
	if len(lines) > 4*few && !n.inFull {
		lines = append(lines[:4*few], fmt.Sprintf("and %d more; -v shows all", len(lines)-4*few))
	}
	return lines
}

// anywhere returns a way without what is its host's alone.
func (w *Way) anywhere() *Way {
	like := *w
	if like.overSSH() {
		like.Address = "*"
	}
	if like.Container != "" {
		like.Container = "*"
	}
	return &like
}
