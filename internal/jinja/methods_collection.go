package jinja

import (
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

var dictMethods = newTable("method", nil)

func init() {
	reading := builtins{
		"index(self~, x)": func(a *args) any {
			i := a.placeIn(a.v[0], a.v[1])
			a.require(i >= 0, "the item is not there")
			return i
		},
		"count(self, x)": func(a *args) any {
			return len(slices.DeleteFunc(slices.Clone(a.list(0)), func(item any) bool { return !value.Equal(item, a.v[1]) }))
		},
	}
	methodsOf["tuple"], methodsOf["list"], methodsOf["dict"] = newTable("method", reading), newTable("method", reading), dictMethods
	methodsOf["list"].add("", listMethods())
	dictMethods.add("", builtins{
		"keys(self~)":   func(a *args) any { return a.list(0) },
		"items(self~)":  func(a *args) any { return pairs(a.dict(a.v[0]).Entries()) },
		"values(self~)": func(a *args) any { return valuesOf(a.dict(a.v[0])) },
		"copy(self~)":   func(a *args) any { return a.dict(a.v[0]).Clone() },
		"get(self~, key, default?=None)": func(a *args) any {
			if v, ok := a.ownItem(a.v[0], a.v[1]); ok {
				return v
			}
			return a.v[2]
		},
		"update(self~, other~=None, **named?)": procedure(func(a *args) { a.changing().Update(a.toDict(a.v[1], a.named)) }),
		"setdefault(self~, key, default?=None)": func(a *args) any {
			if _, has := a.changing().Get(a.v[1]); !has {
				a.changing().Put(a.key(a.v[1]), a.v[2])
			}
			return a.changing().Value(a.v[1])
		},
		"pop(self~, key, *default?)": func(a *args) any {
			e, has := a.changing().Get(a.v[1])
			if a.require(has || len(a.rest) > 0, "the key is not there"); !has {
				return a.rest[0]
			}
			a.spend(a.changing().Len())
			a.changing().Delete(e.Key)
			return e.Value
		},
		"popitem(self~)": func(a *args) any {
			all := a.changing().Entries()
			a.require(len(all) > 0, "the dict is empty")
			last := all[len(all)-1]
			a.changing().Delete(last.Key)
			return value.Tuple{last.Key, last.Value}
		},
		"clear(self~)":                procedure(func(a *args) { *a.changing() = value.Map{} }),
		"__setitem__(self~, key, v?)": procedure(func(a *args) { a.changing().Put(a.key(a.v[1]), a.v[2]) }),
	})
}

// procedure makes a builtin that returns None.
func procedure(do func(*args)) func(*args) any {
	return func(a *args) any {
		do(a)
		return nil
	}
}

// The methods that change a list never write into its old items, which a loop may be going through.
func listMethods() builtins {
	changes := func(change func(a *args, items []any) []any) func(*args) any {
		return procedure(func(a *args) {
			items := change(a, a.list(0))
			if a.name != "append" || len(items) > maxItems {
				a.roomForItems(len(items), 1)
			}
			a.v[0].(*value.List).Items = items
		})
	}
	return builtins{
		"append(self~, x?)":     changes(func(a *args, items []any) []any { return append(items, a.v[1]) }),
		"extend(self~, other~)": changes(func(a *args, items []any) []any { return slices.Concat(items, a.list(1)) }),
		"clear(self~)":          changes(func(*args, []any) []any { return nil }),
		"reverse(self~)":        changes(func(_ *args, items []any) []any { return backwards(items) }),
		"sort(self~, reverse=False)": changes(func(a *args, items []any) []any {
			return a.sorted(items, a.flag(1), a.settle)
		}),
		"insert(self~, i, x?)": changes(func(a *args, items []any) []any {
			i, _, _ := a.span(len(items), []any{a.v[1], nil, nil})
			return slices.Concat(items[:i], a.v[2:], items[i:])
		}),
		"remove(self~, x)": changes(func(a *args, items []any) []any {
			i := a.indexOf(items, a.v[1])
			a.require(i >= 0, "the item is not there")
			return slices.Concat(items[:i], items[i+1:])
		}),
		"pop(self~, i=-1)": func(a *args) any {
			item, has := a.ownItem(a.v[0], a.v[1])
			a.require(has, "there is no such item")
			changes(func(a *args, items []any) []any {
				i := (a.whole(1) + len(items)) % len(items)
				return slices.Concat(items[:i], items[i+1:])
			})(a)
			return item
		},
		"copy(self~)": func(a *args) any { return slices.Clone(a.list(0)) },
	}
}

func (a *args) changing() *value.Map {
	m, ok := a.v[0].(*value.Map)
	a.require(ok, "a host's variables cannot be changed; copy them first")
	return m
}

// toDict is Python's dict(): of nothing, a dict or a list of pairs, and then of names.
func (a *args) toDict(source any, named *value.Map) *value.Map {
	m := new(value.Map)
	if typeName(source) == "dict" {
		m.Update(a.dict(source))
	} else if source != nil {
		for _, item := range a.items(source) {
			pair := a.items(item)
			a.require(len(pair) == 2, "each item must be a pair")
			m.Put(a.key(pair[0]), pair[1])
		}
	}
	m.Update(named)
	a.spend(m.Len())
	return m
}

func mapped[T any](all []T, change func(T) any) []any {
	changed := make([]any, len(all))
	for i, item := range all {
		changed[i] = change(item)
	}
	return changed
}

func pairs(entries []value.Entry) []any {
	return mapped(entries, func(e value.Entry) any { return value.Tuple{e.Key, e.Value} })
}

func valuesOf(m *value.Map) []any {
	return mapped(m.Entries(), func(e value.Entry) any { return e.Value })
}

func backwards(items []any) []any {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// sorted returns a sorted copy. Key must return a settled value.
func (r *run) sorted(items []any, reverse bool, key func(any) any) []any {
	keyed := mapped(items, func(item any) any { return [2]any{key(item), item} })
	slices.SortStableFunc(keyed, func(a, b any) int {
		if r.spend(1); reverse {
			a, b = b, a
		}
		return r.order(a.([2]any)[0], b.([2]any)[0])
	})
	return mapped(keyed, func(pair any) any { return pair.([2]any)[1] })
}
