package lookup

import (
	"fmt"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// gap says that a lookup has failed, before it did anything, for want of something that Ansible's may have.
type gap struct{ found, unknownOption bool }

// lacks marks an error as such a failure.
func (c *call) lacks(err error) error {
	c.gap.found = true
	return err
}

func (c Controller) bridged(name string, terms []any, options *value.Map, vars jinja.Vars) ([]any, error) {
	if c.foreseeing() {
		return nil, jinja.NotYet("what the lookup " + name + " gives")
	}
	found, err := c.Python.Call("lookup", name, terms, options, vars)
	return value.AsList(value.MarkUnsafe(found)), err
}

func (c *call) hasAnsibles(name string) bool {
	return c.Python != nil && c.Python.Find("lookup", name) == nil
}

// secondOpinion has Ansible's lookup take the place of one that has a gap. For any other failure, it is run only
// for its words, if those are read and nothing would happen twice.
func (c *call) secondOpinion(name string, options *value.Map, failure error, acted bool) ([]any, error) {
	switch {
	case c.gap.found && c.hasAnsibles(name):
		items, err := c.bridged(name, c.terms, options, c.vars)
		if err != nil && c.gap.unknownOption {
			return nil, jinja.Reworded(failure, err.Error)
		} else if c.gap.unknownOption {
			c.warn(fault.New("%s; Ansible's own has run, and may have ignored it", fault.FirstLine(failure)))
		}
		return items, err
	case acted:
		return nil, failure
	}
	return nil, jinja.Reworded(failure, func() string {
		if !c.hasAnsibles(name) {
			return ""
		} else if _, err := c.bridged(name, c.terms, options, c.vars); err != nil {
			return err.Error()
		}
		return ""
	})
}

// failedAs returns an error with the words that Ansible has for this lookup's failure.
func (c *call) failedAs(err error, format string, args ...any) error {
	return jinja.Reworded(err, func() string { return "The lookup plugin '" + c.name + "' failed: " + fmt.Sprintf(format, args...) })
}
