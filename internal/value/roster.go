package value

import (
	"slices"
	"sync"
)

// roster is what is worked out once for a list of names that every host's templates read.
type roster struct {
	plain  []any // the names without their marks
	marked bool
	places func() map[string]int
}

// Roster is Names for a list that never changes and is read often. Reading it, and finding a name in it, take
// the same time whatever its length.
func Roster(names []string) *List {
	list := Names(names)
	r := &roster{plain: slices.Clip(list.Items)}
	if r.marked = slices.ContainsFunc(list.Items, func(item any) bool { _, is := item.(Unsafe); return is }); r.marked {
		r.plain = ListOf(names).Items
	}
	r.places = sync.OnceValue(func() map[string]int {
		places := make(map[string]int, len(r.plain))
		for i, name := range slices.Backward(r.plain) {
			places[name.(string)] = i
		}
		return places
	})
	list.roster = r
	return list
}

// Plain returns a Roster with plain strings in it, and whether any was Unsafe. For another list it returns nil.
// The result's Items may be replaced or appended to, but not written into.
func (l *List) Plain() (plain *List, marked bool) {
	if l.roster == nil {
		return nil, false
	}
	return &List{l.roster.plain, l.roster}, l.roster.marked
}

// Place returns the first index of a name, or -1. It knows only for a list from Plain that is unchanged.
func (l *List) Place(name string) (index int, known bool) {
	r := l.roster
	if r == nil || len(l.Items) == 0 || len(l.Items) != len(r.plain) || &l.Items[0] != &r.plain[0] {
		return 0, false
	}
	if index, found := r.places()[name]; found {
		return index, true
	}
	return -1, true
}
