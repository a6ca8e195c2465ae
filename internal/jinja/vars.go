package jinja

import (
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

// Over returns variables in which top's hide those of under, which may be nil.
func Over(top *value.Map, under Vars) Vars { return &overlay{top, under} }

type overlay struct {
	top   *value.Map
	under Vars
}

func (o *overlay) Get(name string) (value.Entry, bool, error) {
	if e, ok := o.top.Get(name); ok || o.under == nil {
		return e, ok, nil
	}
	return o.under.Get(name)
}

func (o *overlay) Names() (names []string, err error) {
	if o.under != nil {
		names, err = o.under.Names()
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, hidden := o.top.Get(name)
		return hidden
	})
	for _, e := range o.top.Entries() {
		names = append(names, e.Name())
	}
	return names, err
}
