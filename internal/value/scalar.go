package value

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	yamlInt    = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$`)
	yamlBase60 = regexp.MustCompile(`^[-+]?[1-9][0-9_]*(:[0-5]?[0-9]){1,8}$`)
	yamlFloat  = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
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
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case yamlInt.MatchString(text):
		if n, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return n
		}
	case yamlFloat.MatchString(text):
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return f
		}
	case yamlBase60.MatchString(text):
		var n int64
		for part := range strings.SplitSeq(strings.TrimLeft(digits, "+-"), ":") {
			digit, _ := strconv.ParseInt(part, 10, 64)
			n = n*60 + digit
		}
		if text[0] == '-' {
			n = -n
		}
		return n
	}
	return text
}
