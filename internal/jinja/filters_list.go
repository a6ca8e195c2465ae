package jinja

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	filters.add("", builtins{
		"length|count(v~)": func(a *args) any { return a.length(a.v[0]) },
		"list(v~)":         func(a *args) any { return slices.Clone(a.list(0)) },
		"first(v~)":        func(a *args) any { return a.end(0) },
		"last(v~)":         func(a *args) any { return a.end(-1) },
		"reverse(v~)": func(a *args) any {
			if text, ok := a.v[0].(string); ok {
				return reversed(text)
			}
			return backwards(a.list(0))
		},
		"join(v~, d='', attribute=None)": func(a *args) any { return a.join(a.attributes(a.v[2]), a.printed(1)) },
		"sum(v~, attribute=None, start=0)": func(a *args) any {
			total := a.v[2]
			for _, item := range a.attributes(a.v[1]) {
				total = a.operate("+", total, a.need(item))
			}
			return total
		},
		"sort(v~, reverse=False, case_sensitive=False, attribute=None)": func(a *args) any {
			return a.sorted(a.list(0), a.flag(1), a.sortKey(a.flag(2), a.v[3]))
		},
		"min|max(v~, case_sensitive=False, attribute=None)": func(a *args) any {
			a.v[0] = &value.List{Items: a.sorted(a.list(0), a.name == "max", a.sortKey(a.flag(1), a.v[2]))}
			return a.end(0)
		},
		"unique(v~, case_sensitive=False, attribute=None)": func(a *args) any {
			return distinct(a.list(0), a.sortKey(a.flag(1), a.v[2]))
		},
		"groupby(v~, attribute, default=None, case_sensitive=False)":  groupBy,
		"map(v~, *arguments?, **named?)":                              mapFilter,
		"select|reject(v~, *arguments?, **named?)":                    func(a *args) any { return a.selected(nil, a.rest) },
		"selectattr|rejectattr(v~, attribute, *arguments?, **named?)": func(a *args) any { return a.selected(a.v[1], a.rest) },
		"batch(v~, linecount, fill_with=None)":                        batch,
		"slice(v~, slices, fill_with=None)":                           sliceFilter,

		"flatten(v~, levels=None, skip_nulls=True)": func(a *args) any { return a.flatten(a.list(0), a.wholeOr(1, -1), a.flag(2)) },
		"union(v, other)":      func(a *args) any { return distinct(slices.Concat(a.list(0), a.list(1)), itself) },
		"intersect(v, other)":  func(a *args) any { return among(a.list(0), a.list(1), true) },
		"difference(v, other)": func(a *args) any { return among(a.list(0), a.list(1), false) },
		"symmetric_difference(v, other)": func(a *args) any {
			return slices.Concat(among(a.list(0), a.list(1), false), among(a.list(1), a.list(0), false))
		},
		"zip|zip_longest(*lists~, **named)": zip,
		"product(*lists~, **named)":         product,
		"permutations(v~, r=None)":          func(a *args) any { return a.arrangements(a.wholeOr(1, len(a.list(0))), true) },
		"combinations(v~, r)":               func(a *args) any { return a.arrangements(a.whole(1), false) },
	})
}

func itself(v any) any { return v }

func (a *args) end(index int64) any {
	if item, ok := a.ownItem(value.Tuple(a.list(0)), index); ok {
		return item
	}
	return a.undefined("%s: the sequence is empty", a.name).worded("No " + a.name + " item, sequence was empty.")
}

func (a *args) attributes(path any) []any {
	return mapped(a.list(0), func(item any) any { return a.path(item, path) })
}

func folded(v any, caseSensitive bool) any {
	if text, ok := v.(string); ok && !caseSensitive {
		return strings.ToLower(text)
	}
	return v
}

// sortKey takes one attribute, several with commas between, or None.
func (a *args) sortKey(caseSensitive bool, attribute any) func(any) any {
	paths := []any{attribute}
	if text, ok := attribute.(string); ok {
		paths = value.ListOf(strings.Split(text, ",")).Items
	}
	return func(item any) any {
		key := mapped(paths, func(path any) any { return folded(a.settle(a.path(item, path)), caseSensitive) })
		if len(key) == 1 {
			return key[0]
		}
		return value.Tuple(key)
	}
}

// identity is equal, to Go, for settled values that are equal.
func identity(v any) any {
	if isSequence(v) || typeName(v) == "dict" {
		return [1]string{string(value.JSON{SortKeys: true}.Append(nil, v))}
	}
	return value.Hash(v)
}

func distinct(items []any, key func(any) any) []any {
	seen := map[any]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		id := identity(key(item))
		before := seen[id]
		seen[id] = true
		return before
	})
}

// among returns, once each, the items that are among others, or those that are not.
func among(items, others []any, wanted bool) []any {
	set := map[any]bool{}
	for _, other := range others {
		set[identity(other)] = true
	}
	return slices.DeleteFunc(distinct(items, itself), func(item any) bool { return set[identity(item)] != wanted })
}

func (a *args) pathOr(item, path, fallback any) any {
	v := a.path(item, path)
	if _, undefined := v.(*failure); undefined && fallback != nil {
		return fallback
	}
	return v
}

func groupBy(a *args) any {
	grouper := func(item any) any { return a.settle(a.pathOr(item, a.v[1], a.v[2])) }
	key := func(item any) any { return folded(grouper(item), a.flag(3)) }
	var groups []any
	var last *group
	for _, item := range a.sorted(a.list(0), false, key) {
		if last == nil || !value.Equal(key(item), key(last.list.Items[0])) {
			last = &group{grouper(item), new(value.List)}
			groups = append(groups, last)
		}
		last.list.Items = append(last.list.Items, item)
	}
	return groups
}

// plugin returns the filter or test that the first of some arguments names, applied with the rest.
func (a *args) plugin(kind *table, arguments []any) func(item any) any {
	name := a.str(arguments[0])
	return func(item any) (v any) {
		found := a.frame.plugin(kind, name, kind.find(name))
		a.nested(func() { v = found.apply(a.frame, call{append([]any{item}, arguments[1:]...), a.named}) })
		return v
	}
}

// source returns the items for map and select, which take anything false for an empty list.
func (a *args) source() []any {
	if !a.flag(0) {
		return nil
	}
	return a.list(0)
}

func mapFilter(a *args) any {
	if len(a.rest) > 0 {
		apply := a.plugin(filters, a.rest)
		return mapped(a.source(), func(item any) any { return force(apply(item)) })
	}
	attribute, given := a.named.Get("attribute")
	_, hasDefault := a.named.Get("default")
	a.require(given && (a.named.Len() == 1 || a.named.Len() == 2 && hasDefault), "give a filter's name, or attribute and perhaps default")
	return mapped(a.source(), func(item any) any { return a.pathOr(item, attribute.Value, a.named.Value("default")) })
}

func (a *args) selected(path any, arguments []any) []any {
	test, wanted := itself, strings.HasPrefix(a.name, "select")
	if len(arguments) > 0 {
		test = a.plugin(tests, arguments)
	}
	return slices.DeleteFunc(slices.Clone(a.source()), func(item any) bool { return a.truth(test(a.path(item, path))) != wanted })
}

func (a *args) filled(items []any, size int, filler any) *value.List {
	list := value.ListOf(items)
	if filler != nil {
		a.roomForItems(size, 1)
		list.Items = append(list.Items, slices.Repeat([]any{filler}, size-len(items))...)
	}
	return list
}

func batch(a *args) any {
	a.require(a.whole(1) > 0, "linecount must be positive")
	return mapped(slices.Collect(slices.Chunk(a.list(0), a.whole(1))), func(some []any) any { return a.filled(some, a.whole(1), a.v[2]) })
}

func sliceFilter(a *args) any {
	items, count := a.list(0), a.whole(1)
	a.require(count > 0, "slices must be positive")
	a.roomForItems(count, 1)
	each, longer := len(items)/count, len(items)%count
	var parts []any
	for i := range count {
		size := each
		if i < longer {
			size++
		}
		parts, items = append(parts, a.filled(items[:size], each+1, a.v[2])), items[size:]
	}
	return parts
}

func (a *args) flatten(items []any, levels int, skipNulls bool) (flat []any) {
	for _, item := range items {
		switch item = a.maybe(item); {
		case skipNulls && (item == nil || item == "None" || item == "null"):
		case isSequence(item) && levels != 0:
			a.nested(func() { flat = append(flat, a.flatten(a.items(item), levels-1, skipNulls)...) })
		default:
			flat = append(flat, item)
		}
	}
	a.roomForItems(len(flat), 1)
	return flat
}

func zip(a *args) any {
	var lists [][]any
	shortest, longest := maxItems, 0
	for _, list := range a.rest {
		lists = append(lists, a.items(list))
		shortest, longest = min(shortest, len(lists[len(lists)-1])), max(longest, len(lists[len(lists)-1]))
	}
	var filler any
	if a.name == "zip" {
		a.require(!a.truth(a.option("strict", false)) || shortest == longest, "the lists differ in length")
		longest = min(shortest, longest)
	} else {
		filler = a.option("fillvalue", nil)
	}
	a.roomForItems(longest, len(lists))
	rows := make([]any, longest)
	for i := range rows {
		rows[i] = value.Tuple(mapped(lists, func(list []any) any {
			if i < len(list) {
				return list[i]
			}
			return filler
		}))
	}
	return rows
}

func product(a *args) any {
	rows, repeat := []any{value.Tuple{}}, max(0, a.integer(a.option("repeat", int64(1))))
	a.roomForItems(repeat, len(a.rest))
	for _, list := range slices.Repeat(a.rest, repeat) {
		items := a.items(list)
		a.roomForItems(len(rows), len(items))
		var longer []any
		for _, row := range rows {
			for _, item := range items {
				a.spend(len(row.(value.Tuple)))
				longer = append(longer, append(slices.Clip(row.(value.Tuple)), item))
			}
		}
		rows = longer
	}
	return rows
}

// arrangements returns the ways to take size items: in every order, or only in their own.
func (a *args) arrangements(size int, everyOrder bool) (rows []any) {
	items := a.list(0)
	var extend func(chosen []int)
	extend = func(chosen []int) {
		if a.spend(len(items) * (1 + len(chosen))); len(chosen) == size {
			rows = append(rows, value.Tuple(mapped(chosen, func(i int) any { return items[i] })))
			return
		}
		for i := range items {
			if everyOrder && !slices.Contains(chosen, i) || !everyOrder && (len(chosen) == 0 || i > chosen[len(chosen)-1]) {
				extend(append(chosen, i))
			}
		}
	}
	if size <= len(items) {
		extend(nil)
	}
	return rows
}
