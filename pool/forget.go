package pool

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
)

// Forget drops the pins of a host, and returns the routes that they were for. A pin ties a host to the
// key that it has shown, so that an address which leads to another pinned host is refused.
//
// A refusal's hint cannot know how the run chose its inventory. So unless the caller names one, a
// pin is also meant if its inventory is in the caller's project, or is the only one with the name.
func Forget(cfg *config.Config, name string) (routes []string, err error) {
	id, named := cfg.PinnedAs(), len(cfg.Caller.Inventories) > 0
	like := &pin{Inventory: id.InProject, Path: id.Absolute}
	project := cfg.Caller.Project(filepath.Join(cfg.Caller.Dir, config.FileName))
	err = new(pinFiles).rewrite(pinPlace{cfg.Caller.PinsFile(), cfg.Pins.Path}, func(pins pinSet) error {
		if len(pins[name]) == 0 {
			return fault.New("%q has no pin", name).DidYouMean(name, slices.Sorted(maps.Keys(pins)))
		}
		var paths []string
		for _, p := range pins[name] {
			if path := cmp.Or(p.Path, p.Inventory); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
		pins[name] = slices.DeleteFunc(pins[name], func(p *pin) bool {
			meant := p.sameInventory(like) || !named && (len(paths) == 1 || p.Path == "" || strings.HasPrefix(p.Path, project+"/"))
			if meant {
				routes = append(routes, p.Route)
			}
			return meant
		})
		if len(routes) == 0 {
			return &fault.Error{Summary: fmt.Sprintf("%q is pinned only in other inventories", name), Details: paths, Hint: "choose one with -i"}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return routes, nil
}
