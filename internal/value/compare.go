package value

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"slices"
)

// Float returns a number or a bool as a float.
func Float(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case int64:
		return float64(v), true
	case bool:
		return Float(Hash(v))
	case *big.Int:
		f, _ := v.Float64()
		return f, true
	}
	return 0, false
}

// Big returns an integer or a bool as a big.Int, which the caller must not change.
func Big(v any) (*big.Int, bool) {
	switch v := v.(type) {
	case int64:
		return big.NewInt(v), true
	case bool:
		return Big(Hash(v))
	case *big.Int:
		return v, true
	}
	return nil, false
}

// Compare orders two values as Python does, and returns false if Python would not.
func Compare(a, b any) (order int, ok bool) {
	switch x := a.(type) {
	case string:
		y, ok := Hash(b).(string)
		return cmp.Compare(x, y), ok
	case Unsafe:
		return Compare(string(x), b)
	case int64:
		if y, ok := b.(int64); ok {
			return cmp.Compare(x, y), true
		}
	case Time:
		y, ok := b.(Time)
		return x.Compare(y.Time), ok
	case Delta:
		y, ok := b.(Delta)
		return cmp.Compare(x, y), ok
	case *List, Tuple:
		if reflect.TypeOf(a) != reflect.TypeOf(b) {
			return 0, false
		}
		xs, _ := Items(a)
		ys, _ := Items(b)
		for i := range min(len(xs), len(ys)) {
			if !Equal(xs[i], ys[i]) {
				return Compare(xs[i], ys[i])
			}
		}
		return cmp.Compare(len(xs), len(ys)), true
	}
	if x, ok := Big(a); ok {
		if y, ok := Big(b); ok {
			return x.Cmp(y), true
		}
	}
	x, xOK := Float(a)
	y, yOK := Float(b)
	return cmp.Compare(x, y), xOK && yOK && !math.IsNaN(x) && !math.IsNaN(y)
}

// Equal is Python's ==.
func Equal(a, b any) bool {
	switch x := a.(type) {
	case *Map:
		y, ok := b.(*Map)
		return ok && x.Len() == y.Len() && !slices.ContainsFunc(x.Entries(), func(e Entry) bool {
			other, has := y.Get(e.Key)
			return !has || !Equal(e.Value, other.Value)
		})
	case *List:
		y, ok := b.(*List)
		return ok && slices.EqualFunc(x.Items, y.Items, Equal)
	case Tuple:
		y, ok := b.(Tuple)
		return ok && slices.EqualFunc(x, y, Equal)
	case string:
		if y, ok := b.(string); ok {
			return x == y
		}
	}
	order, ok := Compare(a, b)
	return ok && order == 0 || !ok && a == b
}
