package jinja

import (
	"cmp"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// Check returns what is wrong with any template in v, as far as that can be told without variables.
func Check(v any, at value.Pos) (err error) {
	defer catch(&err)
	check(v, at)
	return nil
}

func check(v any, at value.Pos) {
	m, _ := v.(*value.Map)
	for _, e := range m.Entries() {
		check(e.Value, cmp.Or(e.Pos, at))
	}
	items, _ := value.Items(v)
	for _, item := range items {
		check(item, at)
	}
	if value.IsTemplate(v) {
		compiled(v.(string), true, usual, at)
	}
}

// CheckCondition is Check for what Holds takes, or a list of those.
func CheckCondition(v any, at value.Pos) (err error) {
	defer catch(&err)
	for _, condition := range value.AsList(v) {
		if text, ok := condition.(string); ok && !value.IsTemplate(text) && strings.TrimSpace(text) != "" {
			compiledBare(text, at)
		}
	}
	return nil
}
