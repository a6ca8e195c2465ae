package listing

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/value"
)

// Diff is how the inventory B differs from A.
type Diff struct {
	A     string     `json:"a"`
	B     string     `json:"b"`
	OnlyA []string   `json:"hosts_only_in_a"`
	OnlyB []string   `json:"hosts_only_in_b"`
	Hosts []HostDiff `json:"hosts"`
}

// HostDiff is about a host that both have.
type HostDiff struct {
	Name      string         `json:"name"`
	OnlyA     []string       `json:"groups_only_in_a"`
	OnlyB     []string       `json:"groups_only_in_b"`
	Variables []VariableDiff `json:"variables"`
}

// VariableDiff has the definition that wins on each side, or nil.
type VariableDiff struct {
	Name string      `json:"name"`
	A    *Definition `json:"a"`
	B    *Definition `json:"b"`
}

func lacking(names []string, has func(string) bool) []string {
	return slices.DeleteFunc(append([]string{}, names...), has)
}

// Compare goes by the definitions that win: as they are written, and if that is alike, as they are rendered.
// The caller names A and B.
func Compare(a, b *inventory.View) (*Diff, error) {
	d := &Diff{OnlyA: lacking(a.Names(), b.Has), OnlyB: lacking(b.Names(), a.Has), Hosts: []HostDiff{}}
	for _, name := range a.Names() {
		if !b.Has(name) {
			continue
		}
		groupsA, groupsB := a.GroupsOf(name), b.GroupsOf(name)
		h := HostDiff{
			Name:  name,
			OnlyA: lacking(groupsA, func(g string) bool { return slices.Contains(groupsB, g) }),
			OnlyB: lacking(groupsB, func(g string) bool { return slices.Contains(groupsA, g) }),
		}
		varsA, errA := a.Effective(name)
		varsB, errB := b.Effective(name)
		if err := errors.Join(errA, errB); err != nil {
			return nil, err
		}
		if h.Variables = differing(name, a, b, varsA, varsB); len(h.OnlyA)+len(h.OnlyB)+len(h.Variables) > 0 {
			d.Hosts = append(d.Hosts, h)
		}
	}
	return d, nil
}

func differing(host string, a, b *inventory.View, varsA, varsB *value.Map) []VariableDiff {
	found, either := []VariableDiff{}, varsA.Clone()
	either.Update(varsB)
	for _, e := range either.Sorted() {
		inA, hasA := varsA.Get(e.Key)
		inB, hasB := varsB.Get(e.Key)
		var rendered [2]json.RawMessage
		if hasA && hasB && (written(inA.Value) == written(inB.Value) || written(opened(a, inA.Value)) == written(opened(b, inB.Value))) {
			if rendered = renderings(host, a, b, inA, inB); rendered[0] == nil {
				continue
			}
		}
		v := VariableDiff{Name: e.Name()}
		if hasA {
			v.A = &Definition{Value: shown(a, inA), From: inA.Pos.String(), Rendered: rendered[0]}
		}
		if hasB {
			v.B = &Definition{Value: shown(b, inB), From: inB.Pos.String(), Rendered: rendered[1]}
		}
		found = append(found, v)
	}
	return found
}

// renderings returns what one template gives on each side, if both give something and they differ.
func renderings(host string, a, b *inventory.View, inA, inB value.Entry) (both [2]json.RawMessage) {
	if !value.IsTemplate(value.Repr(inA.Value)) {
		return both
	}
	ofA, secretA, errA := a.Render(host, inA)
	ofB, secretB, errB := b.Render(host, inB)
	if errA != nil || errB != nil || written(ofA) == written(ofB) {
		return both
	} else if secretA || secretB {
		ofA, ofB = inventory.Hidden, inventory.Hidden
	}
	return [2]json.RawMessage{shown(a, value.Entry{Value: ofA}), shown(b, value.Entry{Value: ofB})}
}

// written tells 1 from true and from "1", but not one order of keys from another.
func written(v any) string { return string(value.JSON{SortKeys: true, Marks: true}.Append(nil, v)) }

// opened decrypts what it can, since one secret never makes the same vault twice.
func opened(view *inventory.View, v any) any {
	return value.Convert(v, func(leaf any) any {
		if vaulted, ok := leaf.(value.Vaulted); ok {
			if text, err := view.Decrypt(vaulted); err == nil {
				return text
			}
		}
		return leaf
	})
}

// Empty reports whether there is no difference.
func (d *Diff) Empty() bool { return len(d.OnlyA)+len(d.OnlyB)+len(d.Hosts) == 0 }

// Print writes the differences, with - for what A has and + for what B has.
func (d *Diff) Print(out io.Writer) error {
	if d.Empty() {
		_, err := fmt.Fprintln(out, "no differences")
		return err
	}
	lines := []string{"--- " + d.A, "+++ " + d.B}
	each := func(format string, names []string) {
		for _, name := range names {
			lines = append(lines, fmt.Sprintf(format, name))
		}
	}
	each("- host %s", d.OnlyA)
	each("+ host %s", d.OnlyB)
	for _, h := range d.Hosts {
		lines = append(lines, h.Name+":")
		each("  - group %s", h.OnlyA)
		each("  + group %s", h.OnlyB)
		for _, v := range h.Variables {
			for i, side := range []*Definition{v.A, v.B} {
				if side == nil {
					continue
				}
				text := string(side.Value)
				if side.Rendered != nil {
					text += " gives " + string(side.Rendered)
				}
				lines = append(lines, fmt.Sprintf("  %c %s = %s   %s", "-+"[i], v.Name, text, side.From))
			}
		}
	}
	for i, line := range lines {
		lines[i] = fault.Printable(line)
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}
