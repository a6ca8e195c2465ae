package jinja

import (
	"crypto/sha512"
	"math/rand/v2"
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	filters.add("", builtins{
		"random(end~, start=None, step=None, seed=None)": func(a *args) any {
			below := a.chooser(a.v[3])
			if isIterable(a.v[0]) {
				items := a.list(0)
				a.require(a.v[1] == nil && a.v[2] == nil, "start and step are for numbers only")
				a.require(len(items) > 0, "there is nothing to choose from")
				return items[below(len(items))]
			}
			start, step := a.wholeOr(1, 0), max(1, a.wholeOr(2, 1))
			count := (a.whole(0) - start + step - 1) / step
			a.require(count > 0, "there is nothing to choose from")
			return start + step*below(count)
		},
		"shuffle(v~, seed=None)": func(a *args) any {
			items, below := slices.Clone(a.list(0)), a.chooser(a.v[1])
			for i := len(items) - 1; i > 0; i-- {
				j := below(i + 1)
				items[i], items[j] = items[j], items[i]
			}
			return items
		},
	})
}

// chooser returns a source of numbers below n. With a seed they are Python's, since playbooks rely
// on `random(seed=inventory_hostname)` to give a host the same minute in every run.
func (a *args) chooser(seed any) (below func(n int) int) {
	if seed == nil {
		a.unsteady("a random choice")
		return rand.IntN
	}
	if number, isWhole := value.Big(seed); isWhole {
		a.spend(twisterSize + number.BitLen())
		return newTwister(number).below
	}
	_, isFloat := seed.(float64)
	a.require(!isFloat, "pinhop does not support a float as the seed")
	a.spend(twisterSize + 8*(len(a.str(seed))+sha512.Size))
	return Seeded(a.str(seed))
}
