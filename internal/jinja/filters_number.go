package jinja

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	filters.add("", builtins{
		"int(v, default=0, base=10)": toInt,
		"float(v, default=0.0)": func(a *args) any {
			if f, ok := toFloat(a.v[0]); ok {
				return f
			}
			return a.v[1]
		},
		"abs(v)": func(a *args) any {
			if math.Signbit(a.number(0)) {
				return a.operate("*", a.v[0], int64(-1))
			}
			return a.operate("*", a.v[0], int64(1))
		},
		"round(v, precision=0, method='common')": round,
		"pow(x, y)":                              func(a *args) any { return power(a.number(0), a.number(1)) },
		"root(x, base=2)": func(a *args) any {
			if a.require(a.number(0) >= 0, "the number is negative"); a.number(1) == 2 {
				return math.Sqrt(a.number(0))
			}
			return power(a.number(0), 1/a.number(1))
		},
		"log(x, base=2.718281828459045)": func(a *args) any {
			x, base := a.number(0), a.number(1)
			a.require(isOrdinary(x) && isOrdinary(base) && base != 1, "the number and the base must be positive, and the base not 1")
			if base == 10 {
				return rounded(precise(0).Quo(logarithm(x), logarithm(base)))
			}
			return rounded(logarithm(x)) / rounded(logarithm(base))
		},
		"filesizeformat(v, binary=False)":                       fileSize,
		"human_readable(size, isbits=False, unit=None)":         humanReadable,
		"human_to_bytes(size, default_unit=None, isbits=False)": humanToBytes,
	})
}

var decimal = lazyregexp.New(`^(?i)[-+]?((\d+(_\d+)*\.?[\d_]*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)$`)

func toFloat(v any) (float64, bool) {
	text, isText := v.(string)
	if !isText {
		return value.Float(v)
	}
	text = strings.TrimSpace(text)
	f, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // the pattern decides
	return f, decimal().MatchString(text)
}

func toInt(a *args) any {
	if n, ok := value.Big(a.v[0]); ok {
		return value.Integer(n)
	}
	if text, ok := a.v[0].(string); ok {
		base := a.whole(2)
		a.require(base == 0 || base >= 2 && base <= 36, "the base must be 0, or from 2 to 36")
		text = strings.ToLower(strings.TrimSpace(text))
		if prefix := map[int]string{2: "0b", 8: "0o", 16: "0x"}[base]; prefix != "" && strings.HasPrefix(strings.TrimLeft(text, "+-"), prefix) {
			base = 0
		}
		if n, ok := value.ParseInt(text, base); ok {
			return n
		}
	}
	if f, ok := toFloat(a.v[0]); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return a.truncated(f)
	}
	return a.v[1]
}

func round(a *args) any {
	f, digits := a.number(0), max(-300, min(a.whole(1), 300))
	scale := math.Pow(10, float64(digits))
	_, isWhole := value.Big(a.v[0])
	switch method := a.choice(2, "common ceil floor"); {
	case method == "ceil":
		return math.Ceil(f*scale) / scale
	case method == "floor":
		return math.Floor(f*scale) / scale
	case digits >= 0 && isWhole:
		return a.v[0]
	case digits >= 0:
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'f', digits, 64), 64) // this rounds the exact value, as Python does
		return f
	}
	unit := math.Pow(10, float64(-digits))
	if f = math.RoundToEven(f/unit) * unit; isWhole {
		return a.truncated(f)
	}
	return f
}

const sizeLetters = "BKMGTPEZY"

func fileSize(a *args) any {
	size, ok := toFloat(a.v[0])
	a.require(ok, "expected a number")
	base, letters, suffix := 1000.0, "kMGTPEZY", "B"
	if a.flag(1) {
		base, letters, suffix = 1024, sizeLetters[1:], "iB"
	}
	if size == 1 {
		return "1 Byte"
	} else if size < base {
		return fmt.Sprintf("%d Bytes", int64(size))
	}
	i := 0
	for size /= base; size >= base && i < len(letters)-1; i++ {
		size /= base
	}
	return fmt.Sprintf("%.1f %c%s", size, letters[i], suffix)
}

func humanReadable(a *args) any {
	size, power := a.number(0), len(sizeLetters)-1
	unit := strings.ToUpper(a.textOr(2, ""))
	for power > 0 && (unit == "" && size < math.Pow(1024, float64(power)) || unit != "" && unit != sizeLetters[power:power+1]) {
		power--
	}
	name := "Bytes"
	if a.flag(1) {
		name = "bits"
	}
	if power > 0 {
		name = sizeLetters[power:power+1] + name[:1]
	}
	return fmt.Sprintf("%.2f %s", size/math.Pow(1024, float64(power)), name)
}

var writtenSize = lazyregexp.New(`^(\d*\.?\d+)\s*([A-Za-z]*)\s*$`)

func humanToBytes(a *args) any {
	m := writtenSize().FindStringSubmatch(a.printed(0))
	a.require(m != nil, "expected a size such as 1.5 GB")
	unit := m[2]
	if unit == "" {
		unit = a.textOr(1, "")
	}
	size, _ := strconv.ParseFloat(m[1], 64) // the pattern has checked it
	if unit != "" {
		power, letter, word := strings.Index(sizeLetters, strings.ToUpper(unit[:1])), "B", "byte"
		if a.flag(2) {
			letter, word = "b", "bit"
		}
		a.require(power >= 0 && (slices.Contains([]string{"", letter}, unit[1:]) || strings.Contains(strings.ToLower(unit), word)),
			"the unit must be such as K or K%s", letter)
		size, _ = new(big.Float).SetMantExp(big.NewFloat(size), 10*power).Float64()
	}
	return a.truncated(math.RoundToEven(size))
}
