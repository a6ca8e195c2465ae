package jinja

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pinhop/pinhop/internal/value"
)

// object is a bag of attributes.
type object struct {
	kind string
	value.Map
}

const namespace = "namespace"

// group is what groupby returns: a pair whose halves also have names.
type group struct {
	grouper any
	list    *value.List
}

func typeName(v any) string {
	switch v := v.(type) {
	case *group:
		return "tuple"
	case *view:
		return "dict"
	case *object:
		return v.kind
	case *function:
		return "function"
	case *loop:
		return "loop"
	case omitted:
		return "_OmitType"
	}
	return cmp.Or(value.TypeName(v), "undefined")
}

func (r *run) str(v any) string { return value.Str(r.settle(v)) }

func (r *run) truth(v any) bool {
	switch v := r.need(v).(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		return v != ""
	case int64, float64:
		return !value.Equal(v, int64(0))
	case value.Delta:
		return v != 0
	case *value.List, value.Tuple, *value.Map:
		return r.length(v) > 0
	}
	return true
}

func (r *run) length(v any) int {
	switch v := r.need(v).(type) {
	case string:
		r.spend(len(v) / 64)
		return utf8.RuneCountInString(v)
	case *value.Map:
		return v.Len()
	case *loop:
		return len(v.items)
	}
	return len(r.items(v))
}

func isIterable(v any) bool {
	switch v.(type) {
	case string, *value.List, value.Tuple, *group, *value.Map, *view:
		return true
	}
	return false
}

func isSequence(v any) bool { return isIterable(v) && typeName(v) != "str" && typeName(v) != "dict" }

// items returns what a loop over v gives. The caller must not change it.
func (r *run) items(v any) (items []any) {
	switch v := r.need(v).(type) {
	case *value.List:
		return v.Items
	case value.Tuple:
		return v
	case *group:
		return []any{v.grouper, v.list}
	case string:
		r.roomForItems(len(v), 1)
		return value.ListOf(strings.Split(v, "")).Items
	case *view:
		items = value.ListOf(v.names()).Items
	case *value.Map:
		for _, e := range v.Entries() {
			items = append(items, e.Key)
		}
	default:
		r.fail("a %s cannot be looped over", typeName(v))
	}
	r.spend(len(items))
	return items
}

func (r *run) dict(v any) *value.Map {
	switch v := r.need(v).(type) {
	case *value.Map:
		return v
	case *view:
		return v.expand()
	default:
		r.fail("expected a dict, not a %s", typeName(v))
		return nil
	}
}

func (r *run) key(v any) any {
	if v = r.settle(v); typeName(v) == "list" || typeName(v) == "dict" {
		r.fail("a %s cannot be a key", typeName(v))
	}
	return v
}

// attribute is owner.name, which prefers a method to an item.
func (f *frame) attribute(owner any, name string) any {
	if dictMethods.find(name) == nil {
		return f.item(owner, name)
	}
	if v, ok := f.ownAttribute(f.maybe(owner), name); ok {
		return v
	}
	return f.item(owner, name)
}

// item is owner[key], which prefers an item to a method.
func (f *frame) item(owner, key any) any {
	if l, ok := owner.(*lazy); ok && !l.done {
		if part, ok := l.part(f.settle(key)); ok {
			return part
		}
	}
	owner = f.maybe(owner)
	if v, ok := f.ownItem(owner, key); ok {
		return v
	}
	name, isText := key.(string)
	if v, ok := f.ownAttribute(owner, name); ok && isText {
		return v
	}
	if _, undefined := owner.(*failure); undefined {
		return owner
	}
	shown := value.Repr(f.settle(key))
	missing := f.undefined("the %s has no %s", typeName(owner), shown)
	missing.name = shown
	return missing.worded("object of type '" + typeName(owner) + "' has no attribute " + shown)
}

func (r *run) ownItem(owner, key any) (any, bool) {
	switch owner := owner.(type) {
	case *value.Map:
		e, ok := owner.Get(r.settle(key))
		return e.Value, ok
	case *view:
		if name, isText := key.(string); isText {
			return owner.get(name)
		}
	case string, *value.List, value.Tuple, *group:
		if index, isNumber := value.Hash(r.settle(key)).(int64); isNumber {
			items := r.items(owner)
			if index < 0 {
				index += int64(len(items))
			}
			if index >= 0 && index < int64(len(items)) {
				return items[index], true
			}
		}
	}
	return nil, false
}

func (f *frame) ownAttribute(owner any, name string) (any, bool) {
	var methods *table
	switch owner := owner.(type) {
	case *object:
		e, ok := owner.Get(name)
		return e.Value, ok
	case *group:
		v, ok := map[string]any{"grouper": owner.grouper, "list": owner.list}[name]
		return v, ok
	case *loop:
		if v, ok := owner.attribute(name); ok {
			return v, true
		}
		methods = loopMethods
	case value.Time, value.Delta:
		if v, ok := timeAttribute(owner, name); ok {
			return v, true
		}
		methods = timeMethods[typeName(owner)]
	default:
		methods = methodsOf[typeName(owner)]
	}
	method := methods.find(name)
	if method == nil {
		return nil, false
	}
	return &function{name, func(f *frame, c call) any {
		c.positional = append([]any{owner}, c.positional...)
		return method.call(f, c)
	}}, true
}

// path follows an attribute argument such as "a.b.0". None is the item itself.
func (f *frame) path(item, path any) any {
	text, isText := path.(string)
	if !isText && path != nil {
		return f.maybe(f.item(item, path))
	}
	for part := range strings.SplitSeq(text, ".") {
		if index, err := strconv.ParseUint(part, 10, 32); err == nil {
			item = f.item(item, int64(index))
		} else if isText {
			item = f.item(item, part)
		}
	}
	return f.maybe(item)
}

// span returns the indexes that Python's [start:stop:step] takes of length items.
func (r *run) span(length int, bounds []any) (start, stop, step int) {
	given := func(i, otherwise int) int {
		if r.need(bounds[i]) == nil {
			return otherwise
		}
		return r.integer(bounds[i])
	}
	if step = max(-length-1, min(given(2, 1), length+1)); step == 0 {
		r.fail("a slice cannot have the step 0")
	}
	lowest := min(0, max(step, -1))
	place := func(i, otherwise int) int {
		if bounds[i] == nil {
			return otherwise
		}
		n := given(i, 0)
		if n < 0 {
			n += length
		}
		return max(lowest, min(n, length+lowest))
	}
	if step > 0 {
		return place(0, 0), place(1, length), step
	}
	return place(0, length-1), place(1, -1), step
}

func taken[T any](r *run, all []T, bounds []any) []T {
	start, stop, step := r.span(len(all), bounds)
	some := make([]T, 0, max(0, (stop-start)/step)+1)
	for i := start; i < stop && step > 0 || i > stop && step < 0; i += step {
		some = append(some, all[i])
	}
	r.spend(len(some) + len(all)/64)
	return some
}

func (r *run) slice(owner any, bounds []any) any {
	switch owner := owner.(type) {
	case *failure:
		return owner
	case string:
		return string(taken(r, []rune(owner), bounds))
	case *value.List:
		return &value.List{Items: taken(r, owner.Items, bounds)}
	case value.Tuple, *group:
		return value.Tuple(taken(r, r.items(owner), bounds))
	}
	return r.undefined("a %s cannot be sliced", typeName(owner))
}

func (r *run) integer(v any) int {
	v = r.settle(v)
	n, ok := value.Big(v)
	if !ok || !n.IsInt64() {
		r.fail("expected a whole number that is not huge, not this %s", typeName(v))
	}
	return int(n.Int64())
}
