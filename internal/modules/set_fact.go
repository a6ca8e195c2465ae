package modules

import (
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	register(&Module{Name: "set_fact", Local: true, Open: true, run: setFact, Spec: argspec.Spec{Options: []argspec.Option{
		{Name: "cacheable", Type: argspec.Bool, Default: false},
	}}})
}

func setFact(c *Call) error {
	if c.Others.Len() == 0 {
		return failf("No key/value pairs provided, at least one is required for this action to succeed")
	}
	variables, err := c.named(c.Others, c.Written)
	if err != nil {
		return err
	}
	if c.Variables = variables; c.Args.Flag("cacheable") {
		c.Facts = variables
	}
	c.set("ansible_facts", variables)
	return nil
}

// named returns a map whose keys are names of variables. A key is rendered only if the playbook has it in written:
// any other may have come from a host, and keys carry no mark.
func (c *Call) named(m, written *value.Map) (*value.Map, error) {
	variables := new(value.Map)
	for _, e := range m.Entries() {
		var err error
		if _, own := written.Get(e.Key); own {
			e.Key, err = c.Env.Render(e.Key, c.At, c.Vars)
		}
		if err != nil {
			return nil, err
		} else if e.Key = e.Name(); !value.IsVariableName(e.Name()) {
			return nil, failf("Invalid variable name '%s'. A name has letters, digits and _, and does not start with a digit.", e.Name())
		}
		variables.Set(e)
	}
	return variables, nil
}
