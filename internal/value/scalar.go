package value

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

var (
	yamlInt    = lazyregexp.New(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$`)
	yamlBase60 = lazyregexp.New(`^[-+]?([1-9][0-9_]*(:[0-5]?[0-9]){1,8}|[0-9][0-9_]*(:[0-5]?[0-9]){1,8}\.[0-9_]*)$`)
	yamlFloat  = lazyregexp.New(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
)

// startsLikeNumber spares most text the patterns.
func startsLikeNumber(text string) bool { return strings.IndexByte("+-.0123456789", text[0]) >= 0 }

// plainScalar gives unquoted YAML text its YAML 1.1 type. yaml.v3 would apply 1.2's rules.
func plainScalar(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	if !startsLikeNumber(text) {
		return text
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] > '0' {
		return n
	}
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case strings.Count(text, ".") > 1: // most often an IP address
	case yamlInt().MatchString(text):
		if n, ok := ParseInt(digits, 0); ok {
			return n
		}
	case yamlFloat().MatchString(text):
		f, _ := strconv.ParseFloat(digits, 64) // one that is too large is infinite
		return f
	case yamlBase60().MatchString(text):
		return base60(digits)
	}
	if at, ok := parseTime(text); ok {
		return at
	}
	return text
}

func base60(digits string) any {
	whole, fraction, isFloat := strings.Cut(strings.TrimLeft(digits, "+-"), ".")
	var n, sign int64 = 0, 1
	for part := range strings.SplitSeq(whole, ":") {
		digit, _ := strconv.ParseInt(part, 10, 64) // the pattern has checked it
		n = n*60 + digit
	}
	if digits[0] == '-' {
		sign = -1
	}
	if f, _ := strconv.ParseFloat("0."+fraction, 64); isFloat {
		return float64(sign) * (float64(n) + f)
	}
	return sign * n
}

// ParseInt reads an integer of up to 4300 digits, which is Python's limit. Base zero goes by the prefix.
func ParseInt(text string, base int) (any, bool) {
	if len(text) > 4300 {
		return nil, false
	}
	n, ok := new(big.Int).SetString(text, base)
	if !ok {
		return nil, false
	}
	return Integer(n), true
}
