// Package value is Ansible's data model, and the ways of reading and writing it: YAML 1.1, JSON and
// Python literals. It may import fault and lazyregexp.
//
// A value is nil, a bool, an int64 or a *big.Int that does not fit one, a float64, a string, an
// Unsafe, a Vaulted, a Time, a Delta, a *List, a Tuple or a *Map.
package value

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// Unsafe is text that is never rendered as a template.
type Unsafe string

// Vaulted is text that Ansible Vault encrypted.
type Vaulted string

// List is a pointer type because templates change lists in place.
type List struct {
	Items  []any
	roster *roster
}

// ListOf returns a list of these items.
func ListOf[T any](items []T) *List {
	list := &List{Items: make([]any, len(items))}
	for i, item := range items {
		list.Items[i] = item
	}
	return list
}

// Tuple is a list that cannot change, and so can be a key.
type Tuple []any

// Items returns the items of a list or a tuple.
func Items(v any) ([]any, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Integer returns n as an int64 if it fits.
func Integer(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// Pos is a place in a file, named as the user gave it.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Text returns a string, number, bool or time as Python prints it, and false for any other value.
func Text(v any) (string, bool) {
	switch v.(type) {
	case string, Unsafe, int64, *big.Int, float64, bool, Time:
		return Str(v), true
	}
	return "", false
}

// Bool reads the words that Ansible takes for true and false.
func Bool(text string) (truth, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "y", "yes", "on", "1", "true", "t":
		return true, true
	case "n", "no", "off", "0", "false", "f":
		return false, true
	}
	return false, false
}

// IsTemplate reports whether Ansible would render v before using it.
func IsTemplate(v any) bool {
	text, ok := v.(string)
	return ok && (strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") ||
		strings.HasPrefix(text, "#jinja2:"))
}

// Convert returns a copy of v in which each value that is no list, tuple or map has gone through leaf.
func Convert(v any, leaf func(any) any) any {
	if m, ok := v.(*Map); ok {
		converted := m.Clone()
		for i, e := range converted.entries {
			converted.entries[i].Value = Convert(e.Value, leaf)
		}
		return converted
	}
	items, ok := Items(v)
	if !ok {
		return leaf(v)
	}
	converted := make([]any, len(items))
	for i, item := range items {
		converted[i] = Convert(item, leaf)
	}
	return &List{Items: converted}
}

// Name returns a name or a path as a value that is never rendered. Most are so plain that they need no mark for that,
// and could call nothing even as a part of a condition.
func Name(text string) any {
	if strings.Trim(text, letters+digits+"-./:") != "" {
		return Unsafe(text)
	}
	return text
}

// Names returns a list with the Name of each text.
func Names(texts []string) *List {
	list := &List{Items: make([]any, len(texts))}
	for i, text := range texts {
		list.Items[i] = Name(text)
	}
	return list
}

// MarkUnsafe returns a copy of v in which no text is a template.
func MarkUnsafe(v any) any {
	return Convert(v, func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return Unsafe(text)
		}
		return leaf
	})
}

// AsList returns the items of a list, none for nil, and any other value as the only one.
func AsList(v any) []any {
	if items, ok := Items(v); ok || v == nil {
		return items
	}
	return []any{v}
}

const letters, digits = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"

// IsVariableName reports whether a template could name a variable so.
func IsVariableName(name string) bool {
	return name != "" && strings.Trim(name, letters+digits) == "" && !strings.Contains(digits, name[:1]) &&
		!slices.Contains([]string{"True", "False", "None", "true", "false", "none", "not"}, name)
}

// ShortName returns a plugin's name without the collection, if that is Ansible's own.
func ShortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}
