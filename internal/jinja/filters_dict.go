package jinja

import (
	"slices"

	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	filters.add("", builtins{
		"items(v?)": func(a *args) any {
			if _, undefined := a.v[0].(*failure); undefined {
				return []any{}
			}
			return pairs(a.dict(a.v[0]).Entries())
		},
		"dictsort(v~, case_sensitive=False, by='key', reverse=False)": func(a *args) any {
			half := map[string]int64{"key": 0, "value": 1}[a.choice(2, "key value")]
			return a.sorted(pairs(a.dict(a.v[0]).Entries()), a.flag(3), a.sortKey(a.flag(1), half))
		},
		"attr(v~, name)": func(a *args) any {
			if v, ok := a.ownAttribute(a.v[0], a.text(1)); ok {
				return v
			}
			return a.undefined("the %s has no attribute %q", typeName(a.v[0]), a.text(1))
		},
		"dict2items(v~, key_name='key', value_name='value')": func(a *args) any {
			return mapped(a.dict(a.v[0]).Entries(), func(e value.Entry) any { return value.MapOf(a.v[1], e.Key, a.v[2], e.Value) })
		},
		"items2dict(v~, key_name='key', value_name='value')": func(a *args) any {
			a.require(isSequence(a.v[0]), "expected a list, not a %s", typeName(a.v[0]))
			m := new(value.Map)
			for _, item := range a.list(0) {
				m.Put(a.key(a.member(item, a.v[1])), a.member(item, a.v[2]))
			}
			return m
		},
		"extract(key, container~, morekeys=None)": func(a *args) any {
			keys, several := value.Items(a.v[2])
			if !several && a.v[2] != nil {
				keys = a.v[2:]
			}
			v := a.item(a.v[1], a.v[0])
			for _, key := range keys {
				v = a.item(v, key)
			}
			return v
		},
		"combine(*dicts~, **options)":                      combine,
		"rekey_on_member(v~, key, duplicates='error')":     rekey,
		"subelements(v~, subelements, skip_missing=False)": subelements,
	})
}

func (a *args) member(item, key any) any {
	e, has := a.dict(item).Get(key)
	a.require(has, "an item lacks the key %s", value.Repr(key))
	return e.Value
}

func combine(a *args) any {
	recursive := a.truth(a.take("recursive", false))
	lists := a.str(a.option("list_merge", "replace"))
	a.require(slices.Contains([]string{"replace", "keep", "append", "prepend", "append_rp", "prepend_rp"}, lists),
		"list_merge must be replace, keep, append, prepend, append_rp or prepend_rp")
	combined := new(value.Map)
	for _, one := range a.flatten(a.rest, 1, true) {
		combined = a.merged(combined, a.dict(one), recursive, lists)
	}
	return combined
}

func (a *args) merged(under, over *value.Map, recursive bool, lists string) *value.Map {
	merged := under.Clone()
	a.spend(under.Len()/4 + over.Len())
	for _, e := range over.Entries() {
		lower := under.Value(e.Key)
		switch kind := typeName(lower); {
		case kind != typeName(e.Value):
		case kind == "dict" && recursive:
			a.nested(func() { e.Value = a.merged(a.dict(lower), a.dict(e.Value), true, lists) })
		case kind == "list" && lists == "keep":
			e.Value = lower
		case kind == "list" && lists != "replace":
			old, added := a.items(lower), a.items(e.Value)
			if lists == "append_rp" || lists == "prepend_rp" {
				old = slices.DeleteFunc(slices.Clone(old), func(item any) bool { return a.indexOf(added, item) >= 0 })
			}
			if lists[0] == 'p' {
				old, added = added, old
			}
			e.Value = a.joined(&value.List{Items: old}, &value.List{Items: added})
		}
		merged.Set(e)
	}
	return merged
}

// members returns the items of a list, or the values of a dict.
func (a *args) members() []any {
	if typeName(a.v[0]) == "dict" {
		return valuesOf(a.dict(a.v[0]))
	}
	return a.list(0)
}

func rekey(a *args) any {
	m, strict := new(value.Map), a.choice(2, "error overwrite") == "error"
	for _, item := range a.members() {
		key := a.key(a.member(item, a.v[1]))
		_, twice := m.Get(key)
		a.require(!twice || !strict, "two items have the same %s", value.Repr(a.v[1]))
		m.Put(key, item)
	}
	return m
}

func subelements(a *args) any {
	path := a.printed(1)
	if parts, several := value.Items(a.v[1]); several {
		path = a.join(parts, ".")
	}
	var rows []any
	for _, item := range a.members() {
		inner := a.path(item, path)
		if _, missing := inner.(*failure); missing && a.flag(2) {
			continue
		}
		a.require(typeName(inner) == "list", "an item has no list at %q", path)
		a.roomForItems(len(a.items(inner)), 1)
		rows = append(rows, mapped(a.items(inner), func(element any) any { return value.Tuple{item, element} })...)
	}
	return rows
}
