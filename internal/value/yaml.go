package value

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/pinhop/pinhop/internal/fault"
)

const maxDepth = 200

// IsVault reports whether text is a whole file encrypted by Ansible Vault.
func IsVault(text string) bool { return strings.HasPrefix(text, "$ANSIBLE_VAULT;") }

// ParseYAML reads one YAML or JSON document. Positions and errors name file. Aliases share their
// anchor's value, so a small file cannot expand into a large one.
func ParseYAML(text, file string) (any, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxError(err, file)
	}
	if err := decoder.Decode(&next); err == nil {
		return nil, fault.At(Pos{file, next.Line}, "a second YAML document starts here").
			WithHint("remove the --- line")
	} else if !errors.Is(err, io.EOF) {
		return nil, syntaxError(err, file)
	}
	c := converter{file: file, anchors: map[*yaml.Node]any{}}
	return c.convert(document.Content[0], 0)
}

var yamlMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

func syntaxError(err error, file string) error {
	pos, message := Pos{file, 1}, err.Error()
	if match := yamlMessage.FindStringSubmatch(message); match != nil {
		message = match[2]
		if line, err := strconv.Atoi(match[1]); err == nil {
			pos.Line = line
		}
	}
	return fault.At(pos, "this is not valid YAML: %s", message).
		WithHint("check the indentation (spaces, not tabs), brackets and quotes on this line and the next")
}

type converter struct {
	file    string
	anchors map[*yaml.Node]any // complete values only
}

func (c *converter) pos(n *yaml.Node) Pos { return Pos{c.file, n.Line} }

func (c *converter) convert(n *yaml.Node, depth int) (v any, err error) {
	if depth > maxDepth {
		return nil, fault.At(c.pos(n), "values are nested more than %d deep", maxDepth)
	}
	switch n.Kind {
	case yaml.AliasNode:
		target, complete := c.anchors[n.Alias]
		if !complete {
			return nil, fault.At(c.pos(n), "the alias *%s is inside its own anchor", n.Value)
		}
		return target, nil
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			if list[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		v = list
	case yaml.MappingNode:
		v, err = c.mapping(n, depth)
	default:
		v, err = c.scalar(n)
	}
	if n.Anchor != "" {
		c.anchors[n] = v
	}
	return v, err
}

func (c *converter) mapping(n *yaml.Node, depth int) (*Map, error) {
	m := new(Map)
	for i := 0; i < len(n.Content); i += 2 {
		keyNode := n.Content[i]
		key, err := c.convert(keyNode, depth+1)
		if err != nil {
			return nil, err
		}
		v, err := c.convert(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if keyNode.Tag == "!!merge" {
			if !merge(m, v) {
				return nil, fault.At(c.pos(keyNode), "<< needs a map or a list of maps")
			}
			continue
		}
		name, ok := Text(key)
		if !ok && key != nil {
			return nil, fault.At(c.pos(keyNode), "a key must be plain text").
				WithHint(`quote a value that starts with {{, as in "{{ name }}"`)
		}
		m.Set(Entry{name, v, c.pos(keyNode)})
	}
	return m, nil
}

// merge adds the keys that m lacks from a map or a list of maps.
func merge(m *Map, from any) bool {
	sources, isList := from.([]any)
	if !isList {
		sources = []any{from}
	}
	for _, source := range sources {
		other, ok := source.(*Map)
		if !ok {
			return false
		}
		for _, e := range other.entries {
			if _, has := m.find(e.Key); !has {
				m.Set(e)
			}
		}
	}
	return true
}

func (c *converter) scalar(n *yaml.Node) (any, error) {
	if n.Style&yaml.TaggedStyle == 0 {
		if n.Style == 0 {
			return plainScalar(n.Value), nil
		}
		return n.Value, nil
	}
	switch n.Tag {
	case "!unsafe":
		return Unsafe(n.Value), nil
	case "!vault", "!vault-encrypted":
		return Vaulted(n.Value), nil
	case "!!str", "!!binary", "!!timestamp":
		return n.Value, nil
	case "!!int", "!!float", "!!bool", "!!null":
		return plainScalar(n.Value), nil
	}
	return nil, fault.At(c.pos(n), "unknown YAML tag %s", n.Tag).WithHint("quote a value that starts with !")
}
