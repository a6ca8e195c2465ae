package jinja

import (
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

func lookup(a *args) any {
	name := value.ShortName(a.text(0))
	asked, lenient := a.take("wantlist", false), a.take("errors", nil)
	a.take("allow_unsafe", nil) // as in 2.20, what a lookup finds is never rendered
	wantList := a.name != "lookup" || a.truth(asked)
	if name == "first_found" { // a choice that is undefined is one that is not found
		a.rest = a.definedParts(&value.List{Items: a.rest}, 0).(*value.List).Items
		a.named = a.definedParts(a.named, 0).(*value.Map)
	}
	a.rest = mapped(a.rest, a.settle)
	for _, e := range a.named.Entries() {
		if e.Key != "default" || a.defined(e.Value) { // an undefined default matters only if it is used
			a.named.Put(e.Key, a.settle(e.Value))
		}
	}
	found := a.attempt(func() any { return a.lookedUp(name) })
	items, succeeded := found.([]any)
	if !succeeded && (found.(*failure).awaits() || lenient == nil || lenient == "strict" || found.(*failure).undefined) {
		return a.maybe(found)
	} else if !succeeded && lenient == "warn" && a.env.Warn != nil {
		a.env.Warn(found.(*failure))
	}
	switch {
	case wantList || succeeded && len(items) == 0:
		return items
	case !succeeded:
		return nil
	case len(items) == 1:
		return items[0]
	case slices.ContainsFunc(items, func(item any) bool { return typeName(item) != "str" }):
		return items
	}
	return a.join(items, ",")
}

// definedParts returns lists and maps without what is undefined in them, down to a list in a map in a list of terms.
func (r *run) definedParts(v any, depth int) any {
	switch v := r.maybe(v).(type) {
	case *value.List:
		kept := new(value.List)
		for _, item := range v.Items {
			if _, undefined := r.maybe(item).(*failure); !undefined && depth < 4 {
				kept.Items = append(kept.Items, r.definedParts(item, depth+1))
			}
		}
		return kept
	case *value.Map:
		kept := new(value.Map)
		for _, e := range v.Entries() {
			if _, undefined := r.maybe(e.Value).(*failure); !undefined && depth < 4 {
				kept.Put(e.Key, r.definedParts(e.Value, depth+1))
			}
		}
		return kept
	default:
		return v
	}
}

func (a *args) lookedUp(name string) []any {
	if name == "vars" {
		return mapped(a.rest, func(term any) any {
			if kind := typeName(term); kind != "str" {
				panic(a.at.failure("the lookup vars takes names, not a %s", kind).worded("The lookup plugin 'vars' failed: Variable name must be 'str' not '" + kind + "'."))
			} else if v, ok := a.view.get(a.str(term)); ok {
				return a.need(v)
			} else if e, ok := a.named.Get("default"); ok {
				return e.Value
			}
			panic(a.undefined("%q is undefined", a.str(term)).worded("No variable named '" + a.str(term) + "' was found."))
		})
	}
	a.require(a.env.Lookup != nil, "lookups cannot be used here")
	items, err := a.env.Lookup(name, a.rest, a.named, a.variables())
	a.must(err)
	return mapped(items, func(item any) any {
		return value.Convert(item, func(leaf any) any {
			if text, ok := leaf.(value.Unsafe); ok {
				leaf, a.tainted = string(text), true
			} else if undefined, ok := leaf.(*failure); ok {
				panic(undefined)
			}
			return leaf
		})
	})
}
