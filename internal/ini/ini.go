// Package ini reads INI files as Python's configparser does. It may import value and fault.
package ini

import (
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

// Defaults is the section whose keys all others inherit.
const Defaults = "DEFAULT"

// Dialect says how a file departs from configparser's own.
type Dialect struct {
	TrailingComments bool   // a ; after white space starts a comment
	Repeats          bool   // a section or a key may come twice, and the later counts
	KeepCase         bool   // of keys, which are otherwise made lower case
	BareKeys         bool   // a key alone has the value nil
	FirstSection     string // holds the keys that come before any [SECTION]
}

// Parse returns a map of sections, each a map of keys to their text. Errors quote no value.
func (d Dialect) Parse(text, file string) (*value.Map, error) {
	sections, pos := new(value.Map), value.Pos{File: file}
	var section *value.Map
	if d.FirstSection != "" {
		section = new(value.Map)
		sections.Put(d.FirstSection, section)
	}
	var last value.Entry // which a line that is indented further continues
	var lastIndent int
	var continued strings.Builder
	finish := func() {
		if first, ok := last.Value.(string); ok {
			last.Value = strings.TrimSpace(first + continued.String())
			section.Set(last)
		}
		last = value.Entry{}
		continued.Reset()
	}
	for raw := range strings.SplitSeq(text, "\n") {
		pos.Line++
		blank := strings.TrimSpace(raw) == ""
		if d.TrailingComments {
			raw, _, _ = strings.Cut(raw, " ;")
			raw, _, _ = strings.Cut(raw, "\t;")
		}
		line := strings.TrimSpace(raw)
		indent, separator := strings.Index(raw, line), strings.IndexAny(line, "=:")
		switch {
		case !blank && (line == "" || line[0] == '#' || line[0] == ';'):
		case blank || last.Value != nil && indent > lastIndent:
			continued.WriteString("\n" + line)
		case line[0] == '[' && strings.LastIndex(line, "]") > 1:
			finish()
			name := line[1:strings.LastIndex(line, "]")]
			if section, _ = sections.Value(name).(*value.Map); section == nil {
				section = new(value.Map)
				sections.Put(name, section)
			} else if !d.Repeats && name != Defaults {
				return nil, fault.At(pos, "the section %q comes twice", name)
			}
		case section == nil || separator == 0 || separator < 0 && !d.BareKeys:
			return nil, fault.At(pos, "expected [SECTION], or KEY = VALUE under one")
		default:
			finish()
			if last, lastIndent = (value.Entry{Key: d.Key(line), Pos: pos}), indent; separator > 0 {
				last.Key, last.Value = d.Key(strings.TrimSpace(line[:separator])), line[separator+1:]
			}
			if _, repeated := section.Get(last.Key); repeated && !d.Repeats {
				return nil, fault.At(pos, "the key %q comes twice", last.Key)
			}
			section.Set(last)
		}
	}
	finish()
	return sections, nil
}

// Key returns a key as Parse keeps it.
func (d Dialect) Key(written string) string {
	if d.KeepCase {
		return written
	}
	return strings.ToLower(written)
}

// Section returns the keys of a section with those that it inherits, or nil if there is no such section.
func Section(sections *value.Map, name string) *value.Map {
	own, found := sections.Value(name).(*value.Map)
	if !found && name != Defaults {
		return nil
	}
	inherited, _ := sections.Value(Defaults).(*value.Map)
	keys := inherited.Clone()
	keys.Update(own)
	return keys
}

// Interpolate returns the text of one of a Section's keys, with %(KEY)s and %% replaced.
func (d Dialect) Interpolate(keys *value.Map, e value.Entry) (string, error) {
	const maxDepth, maxWork = 10, 16 << 20
	var out strings.Builder
	var expand func(text string, depth int) error
	work := 0
	expand = func(text string, depth int) error {
		if work += len(text) + 1; depth > maxDepth || work > maxWork {
			return fault.At(e.Pos, "the value of %q refers to itself, or to too much", e.Key)
		}
		for {
			before, after, found := strings.Cut(text, "%")
			if out.WriteString(before); !found {
				return nil
			} else if text, found = strings.CutPrefix(after, "%"); found {
				out.WriteByte('%')
				continue
			}
			var name string
			if name, text, found = strings.Cut(after, ")s"); !found || !strings.HasPrefix(name, "(") {
				return fault.At(e.Pos, "in the value of %q, %% must be followed by %% or (KEY)s", e.Key)
			}
			other, found := keys.Value(d.Key(name[1:])).(string)
			if !found {
				return fault.At(e.Pos, "the value of %q refers to a key that its section lacks", e.Key)
			} else if err := expand(other, depth+1); err != nil {
				return err
			}
		}
	}
	text, _ := e.Value.(string)
	err := expand(text, 0)
	return out.String(), err
}
