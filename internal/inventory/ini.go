package inventory

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

var (
	sectionLine = lazyregexp.New(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childLine   = lazyregexp.New(`^([^:\]\s]+)\s*(?:#.*)?$`)
)

type iniParser struct {
	inv     *Inventory
	current *Group
	kind    string
	// awaited holds the groups that were mentioned and must get a section before the file ends, each
	// with its parents. They adopt it only then, which decides the order of their hosts.
	awaited value.Map
}

func (inv *Inventory) parseINI(text, file string) error {
	p := iniParser{inv: inv, current: inv.group("ungrouped"), kind: "hosts"}
	pos := value.Pos{File: file}
	for line := range strings.SplitSeq(text, "\n") {
		pos.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if err := p.line(line, pos); err != nil {
			return err
		}
	}
	for _, e := range p.awaited.Entries() {
		if e.Value != nil {
			return fault.At(e.Pos, "the group %q is not defined", e.Key).
				WithHint("add a [%s] section, or correct the name", e.Key)
		}
	}
	return nil
}

// Errors never quote a line, since any line may hold a password.
func (p *iniParser) line(line string, pos value.Pos) error {
	if line[0] == '[' {
		if match := sectionLine().FindStringSubmatch(line); match != nil {
			return p.section(match[1], match[2], pos)
		}
		if strings.HasSuffix(line, "]") && !strings.Contains(line, "=") || !strings.Contains(line, "]") || strings.Contains(line, "] ;") {
			return fault.At(pos, "this is not a valid section header").
				WithHint("write [GROUP], [GROUP:vars] or [GROUP:children], without spaces; a comment after it starts with #")
		}
	}
	switch p.kind {
	case "vars":
		key, text, found := strings.Cut(line, "=")
		if !found {
			return fault.At(pos, "expected NAME=VALUE under [%s:vars]", p.current.Name)
		}
		return p.inv.setOnGroup(p.current, value.Entry{Key: strings.TrimSpace(key), Value: value.ParseLiteral(strings.TrimSpace(text)), Pos: pos})
	case "children":
		match := childLine().FindStringSubmatch(line)
		if match == nil {
			return fault.At(pos, "expected one group name under [%s:children]", p.current.Name)
		}
		name := p.inv.settings.groupName(match[1])
		if child := p.inv.groups[name]; child != nil {
			return p.current.addChild(child, pos)
		}
		p.await(name, pos, p.current)
		return nil
	}
	return p.hosts(line, pos)
}

func (p *iniParser) section(name, kind string, pos value.Pos) error {
	if !slices.Contains([]string{"", "hosts", "vars", "children"}, kind) {
		return fault.At(pos, "unknown kind of section %q", kind).Suggest(kind, []string{"vars", "children"})
	}
	if name = p.inv.settings.groupName(name); kind == "vars" && p.inv.groups[name] == nil {
		p.await(name, pos)
	}
	p.current, p.kind = p.inv.group(name), kind
	if parents, awaited := p.awaited.Value(name).([]*Group); awaited && kind != "vars" {
		p.awaited.Put(name, nil)
		for _, parent := range parents {
			if err := parent.addChild(p.current, pos); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *iniParser) await(name string, pos value.Pos, parents ...*Group) {
	before, _ := p.awaited.Value(name).([]*Group)
	p.awaited.Set(value.Entry{Key: name, Value: append(before, parents...), Pos: pos})
}

func (p *iniParser) hosts(line string, pos value.Pos) error {
	fields, err := words.SplitLine(line)
	if err != nil {
		return fault.At(pos, "%v", err)
	}
	if strings.Contains(fields[0], "=") {
		p.inv.doubt(fault.At(pos, "a variable stands where a host name is expected").
			WithHint("put it after a host name, or under [%s:vars]", p.current.Name))
	}
	vars := make([]value.Entry, 0, len(fields)-1)
	for i, field := range fields[1:] {
		key, text, found := strings.Cut(field, "=")
		if !found {
			return fault.At(pos, "word %d on the line of %q is not NAME=VALUE", i+2, fields[0]).
				WithHint("quote a value that has spaces, put none around =, and start a comment with #")
		}
		vars = append(vars, value.Entry{Key: key, Value: value.ParseLiteral(text), Pos: pos})
	}
	return p.inv.addHosts(p.current, fields[0], vars, pos)
}
