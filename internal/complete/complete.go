// Package complete finds the hosts and groups that a word on a command line may become. It may import inventory.
//
// A key press in a stranger's folder starts it, so it only reads files: it runs no script or plugin, opens no
// vault, and neither asks nor says anything.
package complete

import (
	"context"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/words"
)

// Names are those of an inventory.
type Names struct{ hosts, groups []string }

// Read returns the names in as much of the caller's inventory as can be read.
func Read(ctx context.Context, caller config.Caller) (names Names) {
	caller.Wary, caller.VaultIDs = true, nil
	cfg, err := config.Load(caller)
	if err != nil {
		return names
	}
	view, _ := inventory.NewReader().Open(ctx, cfg, inventory.Options{Passive: true, NoLookups: true})
	if view == nil {
		return names
	}
	seen := map[*inventory.Group]bool{}
	for groups := []*inventory.Group{view.Group("all")}; len(groups) > 0; groups = groups[1:] {
		if g := groups[0]; !seen[g] && (g.Name != "ungrouped" || len(g.Hosts) > 0) {
			seen[g], names.groups, groups = true, append(names.groups, g.Name), append(groups, g.Children...)
		}
	}
	names.hosts = view.Names()
	return names
}

// Hosts returns the hosts that begin with a word.
func (n Names) Hosts(word string) []string { return matching(n.hosts, "", word) }

// Groups returns the groups that begin with a word.
func (n Names) Groups(word string) []string { return matching(n.groups, "", word) }

// Patterns returns a pattern with each host and group that its last term begins.
func (n Names) Patterns(pattern string) []string {
	last := strings.LastIndexAny(pattern, ",:!&") + 1
	return matching(slices.Concat(n.groups, n.hosts), pattern[:last], pattern[last:])
}

// matching leaves out the names that a shell, or a command, would take for something else.
func matching(names []string, before, word string) (found []string) {
	for _, name := range names {
		if strings.HasPrefix(name, word) && words.Plain(name) && !strings.ContainsAny(name[:1], "-:=@") {
			found = append(found, before+name)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
