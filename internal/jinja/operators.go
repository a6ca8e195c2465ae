package jinja

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/value"
)

const maxBits = 1 << 16 // of an integer

func (r *run) compare(operator string, a, b any) bool {
	switch operator {
	case "in":
		return r.contains(b, a)
	case "not":
		return !r.contains(b, a)
	case "==", "!=":
		same := a == Omit && b == Omit
		if typeName(a) == typeName(b) || !isIterable(a) && !isIterable(b) { // so that `x == none` renders none of x
			same = value.Equal(r.settle(a), r.settle(b))
		}
		return same == (operator == "==")
	}
	order := r.order(r.settle(a), r.settle(b))
	return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
}

// order takes settled values.
func (r *run) order(a, b any) int {
	order, ok := value.Compare(a, b)
	if !ok {
		r.fail("cannot compare a %s with a %s", typeName(a), typeName(b))
	}
	return order
}

func (r *run) contains(container, item any) bool {
	switch container := container.(type) {
	case string:
		text, ok := item.(string)
		if !ok {
			r.fail("only a str can be in a str, not a %s", typeName(item))
		}
		r.spend(len(container) / 64)
		return strings.Contains(container, text)
	case *value.Map, *view:
		_, has := r.ownItem(container, item)
		return has
	}
	return r.placeIn(container, item) >= 0
}

// placeIn is indexOf, but need not search a list of hosts.
func (r *run) placeIn(sequence, item any) int {
	if list, isList := sequence.(*value.List); isList {
		if name, isText := item.(string); isText {
			if index, known := list.Place(name); known {
				return index
			}
		}
	}
	return r.indexOf(r.items(sequence), item)
}

func (r *run) indexOf(items []any, item any) int {
	item = r.settle(item)
	return slices.IndexFunc(items, func(other any) bool { return value.Equal(item, r.settle(other)) })
}

func (f *frame) operate(operator string, a, b any) any {
	if operator == "~" {
		operator, a, b = "+", f.str(a), f.str(b)
	}
	if x, ok := a.(int64); ok && int64(int32(x)) == x {
		if y, ok := b.(int64); ok && int64(int32(y)) == y {
			switch operator {
			case "+":
				return x + y
			case "-":
				return x - y
			case "*":
				return x * y
			}
		}
	}
	x, aIsNumber := value.Float(a)
	y, bIsNumber := value.Float(b)
	m, aIsWhole := value.Big(a)
	n, bIsWhole := value.Big(b)
	text, aIsText := a.(string)
	switch {
	case aIsNumber && bIsNumber && y == 0 && strings.ContainsAny(operator, "/%"):
		return f.fail("division by zero")
	case aIsWhole && bIsWhole && operator != "/" && (operator != "**" || y >= 0):
		return f.wholeArithmetic(operator, m, n)
	case aIsNumber && bIsNumber:
		if operator == "**" {
			f.spend(powerCost)
		}
		return floatArithmetic(operator, x, y)
	case operator == "%" && aIsText:
		return f.percentFormat(text, f.settle(b))
	case operator == "+" && typeName(a) == typeName(b) && (aIsText || isSequence(a)):
		return f.joined(a, b)
	case operator == "*" && bIsWhole && (aIsText || isSequence(a)):
		return f.repeated(a, max(0, f.integer(b)))
	case operator == "*" && aIsWhole && isIterable(b) && typeName(b) != "dict":
		return f.operate("*", b, a)
	}
	if v := timeArithmetic(operator, a, b); v != nil {
		return v
	}
	return f.fail("cannot work out %s %s %s", typeName(a), operator, typeName(b))
}

func like(model any, items []any) any {
	if typeName(model) == "tuple" {
		return value.Tuple(items)
	}
	return &value.List{Items: items}
}

func (r *run) joined(a, b any) any {
	if text, ok := a.(string); ok {
		r.roomFor(len(text)+len(b.(string)), 1)
		return text + b.(string)
	}
	items := slices.Concat(r.items(a), r.items(b))
	if r.spend(len(items) / 8); len(items) > maxItems {
		r.roomForItems(len(items), 1)
	}
	return like(a, items)
}

func (r *run) repeated(a any, n int) any {
	if text, ok := a.(string); ok {
		r.roomFor(n, len(text))
		return strings.Repeat(text, n)
	}
	r.roomForItems(n, len(r.items(a)))
	return like(a, slices.Repeat(r.items(a), min(n, maxItems)))
}

func (r *run) wholeArithmetic(operator string, m, n *big.Int) any {
	result, remainder := new(big.Int), new(big.Int)
	switch operator {
	case "+":
		result.Add(m, n)
	case "-":
		result.Sub(m, n)
	case "*":
		result.Mul(m, n)
	case "**":
		if m.BitLen() > 1 && (n.BitLen() > 32 || int64(m.BitLen()-1)*n.Int64() > maxBits) {
			r.fail("a number has more than %d bits", maxBits)
		}
		result.Exp(m, n, nil)
	default: // Python rounds down
		if result.QuoRem(m, n, remainder); remainder.Sign()*n.Sign() < 0 {
			result.Sub(result, big.NewInt(1))
			remainder.Add(remainder, n)
		}
		if operator == "%" {
			result = remainder
		}
	}
	if r.spend(result.BitLen() / 16); result.BitLen() > maxBits {
		r.fail("a number has more than %d bits", maxBits)
	}
	return value.Integer(result)
}

func floatArithmetic(operator string, x, y float64) float64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return power(x, y)
	}
	remainder := math.Mod(x, y)
	if remainder*y < 0 {
		remainder += y
	}
	if operator == "%" {
		return remainder
	}
	return math.Round((x - remainder) / y)
}

// timeArithmetic returns nil if it does not apply.
func timeArithmetic(operator string, a, b any) any {
	sign := map[string]value.Delta{"+": 1, "-": -1}[operator]
	at, aIsTime := a.(value.Time)
	other, bIsTime := b.(value.Time)
	span, aIsDelta := a.(value.Delta)
	delta, bIsDelta := b.(value.Delta)
	switch {
	case aIsTime && bIsTime && sign < 0 && at.Zoned == other.Zoned:
		return value.Delta(at.UnixMicro() - other.UnixMicro())
	case aIsTime && bIsDelta && sign != 0:
		at.Time = time.UnixMicro(at.UnixMicro() + int64(sign*delta)).In(at.Location())
		return at
	case aIsDelta && bIsDelta && sign != 0:
		return span + sign*delta
	}
	return nil
}
