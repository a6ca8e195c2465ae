package engine

import (
	"testing"

	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/internal/value"
)

func TestAModuleThatPanicsFailsOnlyItsTask(t *testing.T) {
	m := modules.NewForeign("odd", func(*modules.Call) error { panic("index out of range") })
	testbed.Fails(t, new(attempt).dispatch(m, new(modules.Call), new(value.Map)), "internal error in the module odd: index out of range")
}
