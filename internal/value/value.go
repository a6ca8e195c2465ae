// Package value is Ansible's data model and the ways of writing it: YAML 1.1 and Python literals.
// It may import fault.
//
// A value is nil, a bool, an int64, a float64, a string, an Unsafe, a Vaulted, a []any or a *Map.
package value

import (
	"fmt"
	"strconv"
	"strings"
)

// Unsafe is text that is never rendered as a template.
type Unsafe string

// Vaulted is text that Ansible Vault encrypted.
type Vaulted string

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

// Entry is one key of a Map, with the place where it was written.
type Entry struct {
	Key   string
	Value any
	Pos   Pos
}

// Map keeps its keys in the order of their first appearance. A nil *Map reads as empty.
type Map struct {
	entries []Entry
	index   map[string]int // made only once a search through entries would be slow
}

const indexFrom = 16

func (m *Map) find(key string) (int, bool) {
	if m.index != nil {
		i, ok := m.index[key]
		return i, ok
	}
	for i := range m.entries {
		if m.entries[i].Key == key {
			return i, true
		}
	}
	return 0, false
}

// Set adds e, or replaces the entry with its key.
func (m *Map) Set(e Entry) {
	if i, ok := m.find(e.Key); ok {
		m.entries[i] = e
		return
	}
	m.entries = append(m.entries, e)
	if m.index != nil {
		m.index[e.Key] = len(m.entries) - 1
	} else if len(m.entries) == indexFrom {
		m.index = make(map[string]int)
		for i, e := range m.entries {
			m.index[e.Key] = i
		}
	}
}

// Get returns the entry for key.
func (m *Map) Get(key string) (Entry, bool) {
	if m != nil {
		if i, ok := m.find(key); ok {
			return m.entries[i], true
		}
	}
	return Entry{}, false
}

// Entries returns the entries in order. The caller must not change them.
func (m *Map) Entries() []Entry {
	if m == nil {
		return nil
	}
	return m.entries
}

// Text returns a string, number or bool as Python prints it, and false for any other value.
func Text(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Unsafe:
		return string(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		text := strconv.FormatFloat(v, 'f', -1, 64)
		if strings.Trim(text, "-0123456789") == "" {
			text += ".0"
		}
		return text, true
	case bool:
		if v {
			return "True", true
		}
		return "False", true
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
	return ok && (strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#"))
}
