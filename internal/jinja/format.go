package jinja

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/itchyny/timefmt-go"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// layout is how to write one value, in the terms of Python's format specifications.
type layout struct {
	fill, align, sign, grouping, kind string
	alternate                         bool
	width, precision                  int // precision is -1 if absent
}

var (
	percentField = lazyregexp.New(`%(?:\(([^)]*)\))?([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?[hlL]?(.?)`)
	braceField   = lazyregexp.New(`\{\{|\}\}|\{([^{}!:.\[]*)([^{}!:]*)(?:!([rsa]))?(?::((?:[^{}]|\{[^{}]*\})*))?\}|[{}]`)
	signFlag     = lazyregexp.New(`[+ ]`)
	fieldPart    = lazyregexp.New(`\.([^.\[]+)|\[([^\]]+)\]`)
	braceLayout  = lazyregexp.New(`^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([bcdeEfFgGnosxX%])?$`)
)

// substitute replaces each match of a pattern, within the limit on text.
func (r *run) substitute(pattern *regexp.Regexp, text string, with func(match []string) string) string {
	size := len(text)
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		replacement := with(pattern.FindStringSubmatch(found))
		if r.spend(loopCost); size+len(replacement) > maxText {
			r.roomFor(maxText, 2)
		}
		size += len(replacement)
		return replacement
	})
}

// percentFormat is Python's % operator.
func (r *run) percentFormat(format string, operand any) string {
	values, several := operand.(value.Tuple)
	if !several {
		values = value.Tuple{operand}
	}
	next := func() (v any) {
		if len(values) == 0 {
			r.fail("the format has more fields than there are values")
		}
		v, values = values[0], values[1:]
		return v
	}
	size := func(written string) int {
		if written == "*" {
			return r.integer(next())
		}
		n, _ := strconv.Atoi(written) // none is zero, and too many digits are refused as too wide
		return n
	}
	text := r.substitute(percentField(), format, func(m []string) string {
		if m[0] == "%%" {
			return "%"
		}
		flags := m[2]
		l := layout{align: ">", kind: m[5], alternate: strings.Contains(flags, "#"), width: size(m[3]), precision: -1}
		if strings.Contains(strings.TrimPrefix(m[0], "%("+m[1]), ".") {
			l.precision = size(m[4])
		}
		if l.sign = signFlag().FindString(flags); strings.Contains(flags, "-") {
			l.align = "<"
		} else if strings.Contains(flags, "0") && !strings.ContainsAny(l.kind, "sra") {
			l.fill, l.align = "0", "="
		}
		if m[1] == "" {
			return r.percentValue(next(), l)
		}
		e, ok := r.dict(operand).Get(m[1])
		if !ok {
			r.fail("the format needs the key %q", m[1])
		}
		return r.percentValue(e.Value, l)
	})
	if len(values) > 0 && (several || typeName(operand) != "dict" && typeName(operand) != "list") {
		r.fail("the format has fewer fields than there are values")
	}
	return text
}

func (r *run) percentValue(v any, l layout) string {
	switch _, isText := v.(string); {
	case l.kind == "s", l.kind == "c" && isText:
		v, l.kind, l.sign = value.Str(v), "s", ""
	case l.kind == "r" || l.kind == "a":
		v, l.kind, l.sign = value.Repr(v), "s", ""
	case l.kind == "d" || l.kind == "i" || l.kind == "u":
		if f, ok := v.(float64); ok {
			v = r.truncated(f)
		}
		l.kind = "d"
	case !strings.ContainsAny(l.kind, "oxXeEfFgGc"):
		r.fail("the format has a %% that starts no field")
	}
	return r.laidOut(v, l)
}

func (r *run) truncated(f float64) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		r.fail("the number is not finite")
	}
	n, _ := big.NewFloat(f).Int(nil)
	return value.Integer(n)
}

// braceFormat is Python's str.format.
func (f *frame) braceFormat(format string, values []any, named *value.Map) string {
	var count int64
	var field func(m []string) string
	field = func(m []string) string {
		if m[0] == "{{" || m[0] == "}}" {
			return m[0][:1]
		}
		var v any
		found := len(m[0]) > 1
		if index, err := strconv.ParseInt(cmp.Or(m[1], strconv.FormatInt(count, 10)), 10, 64); err == nil && found {
			v, found = f.ownItem(value.Tuple(values), index)
			count++
		} else if found {
			v, found = f.ownItem(named, m[1])
		}
		if !found {
			f.fail("the format has a lone brace, or a field without a value")
		}
		for _, part := range fieldPart().FindAllStringSubmatch(m[2], -1) {
			v = f.settle(f.path(v, part[1]+part[2]))
		}
		if m[3] == "s" {
			v = value.Str(v)
		} else if m[3] != "" {
			v = value.Repr(v)
		}
		return f.formatted(v, f.substitute(braceField(), m[4], field))
	}
	return f.substitute(braceField(), format, field)
}

// formatted is Python's format().
func (r *run) formatted(v any, specification string) string {
	if at, ok := v.(value.Time); ok && specification != "" {
		return timefmt.Format(at.Time, specification)
	}
	m := braceLayout().FindStringSubmatch(specification)
	_, isNumber := value.Float(v)
	if _, isText := v.(string); specification == "" {
		return value.Str(v)
	} else if m == nil || !isNumber && !isText {
		r.fail("a %s cannot have the format %q", typeName(v), specification)
	}
	l := layout{fill: m[1], align: m[2], sign: m[3], alternate: m[4] != "", grouping: m[7], kind: m[9], precision: -1}
	if l.width, _ = strconv.Atoi(m[6]); m[8] != "" { // too many digits are refused as too wide
		l.precision, _ = strconv.Atoi(m[8])
	}
	if m[5] != "" {
		if l.fill = cmp.Or(l.fill, "0"); isNumber {
			l.align = cmp.Or(l.align, "=")
		}
	}
	if isNumber {
		l.align = cmp.Or(l.align, ">")
	}
	return r.laidOut(v, l)
}

func (r *run) laidOut(v any, l layout) string {
	r.roomFor(l.precision, 1)
	text, isText := v.(string)
	prefix := ""
	if isText && (l.kind == "" || l.kind == "s") {
		if all := []rune(text); l.precision >= 0 && l.precision < len(all) {
			text = string(all[:l.precision])
		}
	} else {
		prefix, text = r.digits(v, l)
	}
	fill, side := cmp.Or(l.fill, " "), map[string]byte{">": 'r', "^": '^'}[l.align]
	if l.align == "=" {
		return prefix + r.justify(text, l.width-len(prefix), fill, 'r')
	}
	return r.justify(prefix+text, l.width, fill, side)
}

// digits returns a number's sign with its base's prefix, and the rest.
func (r *run) digits(v any, l layout) (prefix, text string) {
	n, isWhole := value.Big(v)
	f, isNumber := value.Float(v)
	if prefix = strings.Trim(l.sign, "-"); math.Signbit(f) {
		prefix = "-"
	}
	base := map[string]int{"": 10, "d": 10, "n": 10, "b": 2, "o": 8, "x": 16, "X": 16}[l.kind]
	switch {
	case isWhole && l.kind == "c":
		return "", string(rune(n.Int64()))
	case isWhole && base > 0:
		if text = r.justify(new(big.Int).Abs(n).Text(base), l.precision, "0", 'r'); l.alternate && base != 10 {
			prefix += "0" + l.kind
		}
	case isNumber && (l.kind == "" || strings.ContainsAny(l.kind, "eEfFgG%")):
		text = floatDigits(math.Abs(f), l)
	default:
		r.fail("a %s cannot have the format %q", typeName(v), l.kind)
	}
	if l.grouping != "" {
		end := len(text) - len(strings.TrimLeft(text, "0123456789"))
		for end -= 3; end > 0; end -= 3 {
			text = text[:end] + l.grouping + text[end:]
		}
	}
	if l.kind != strings.ToLower(l.kind) {
		text = strings.ToUpper(text)
	}
	return prefix, text
}

func floatDigits(f float64, l layout) string {
	precision := l.precision
	if precision < 0 {
		precision = 6
	}
	switch kind := strings.ToLower(l.kind); {
	case math.IsInf(f, 0) || math.IsNaN(f) || kind == "" && l.precision < 0:
		return value.Repr(f)
	case kind == "%":
		return strconv.FormatFloat(f*100, 'f', precision, 64) + "%"
	case kind == "e" || kind == "f":
		return strconv.FormatFloat(f, kind[0], precision, 64)
	}
	text := strconv.FormatFloat(f, 'g', max(1, precision), 64)
	if l.kind == "" && !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}
