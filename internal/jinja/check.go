package jinja

import (
	"cmp"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// Check parses each template in v, and returns the plugins that they name.
func Check(v any, at value.Pos) (uses []Use, err error) {
	defer catch(&err)
	return check(v, at), nil
}

func check(v any, at value.Pos) (uses []Use) {
	m, _ := v.(*value.Map)
	for _, e := range m.Entries() {
		uses = append(uses, check(e.Value, cmp.Or(e.Pos, at))...)
	}
	items, _ := value.Items(v)
	for _, item := range items {
		uses = append(uses, check(item, at)...)
	}
	if value.IsTemplate(v) {
		return compiled(v.(string), true, usual, at).usesAt(at)
	}
	return uses
}

func (t *template) usesAt(origin value.Pos) (uses []Use) {
	for _, use := range t.uses {
		if use.At = origin; origin.Line == 0 && use.tag != nil {
			use.At.Line = use.tag.line
		}
		uses = append(uses, use)
	}
	return uses
}

// CheckCondition is Check for what Holds takes, or a list of those.
func CheckCondition(v any, at value.Pos) (uses []Use, err error) {
	defer catch(&err)
	for _, condition := range value.AsList(v) {
		if text, ok := condition.(string); ok && !value.IsTemplate(text) && strings.TrimSpace(text) != "" {
			uses = append(uses, compiledBare(text, at).usesAt(at)...)
		}
	}
	return uses, nil
}

// CheckFile is Check for what Text takes.
func CheckFile(source, file string) (uses []Use, err error) {
	defer catch(&err)
	return compiled(source, false, usual, value.Pos{File: file}).usesAt(value.Pos{File: file}), nil
}
