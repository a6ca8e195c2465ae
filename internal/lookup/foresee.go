package lookup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

const standIn = "pinhop_not_yet"

// StandIn returns a template to keep in place of a value that only a run can give. Rendering it fails with jinja.NotYet.
func StandIn(what string) string {
	return fmt.Sprintf("{{ lookup('%s', '%s') }}", standIn, strings.NewReplacer(`'`, `"`, `\`, "", "{", "", "}", "").Replace(what))
}

func (c Controller) foreseeing() bool { return c.Foreseeing != nil && c.Foreseeing() }

// premature returns jinja.NotYet for a lookup that must wait for the run: one that may change something, or that draws lots.
func (c Controller) premature(name string, terms []any) error {
	short := name[strings.LastIndexByte(name, '.')+1:]
	if name == standIn && len(terms) == 1 {
		return jinja.NotYet(value.Str(terms[0]))
	} else if !c.foreseeing() {
		return nil
	}
	builtIn, err := c.Locate(name)
	if err == nil && !builtIn || slices.Contains([]string{"pipe", "lines", "url", "password", "random_choice"}, short) {
		return jinja.NotYet("what the lookup " + short + " gives")
	}
	return nil
}
