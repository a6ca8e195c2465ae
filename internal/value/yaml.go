package value

import (
	"encoding/base64"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
)

const (
	maxDepth = 200
	// maxAliased bounds the values that a document's aliases stand for, each counted as often as it is used.
	maxAliased = 5_000_000
)

func tooDeep(pos Pos) error { return fault.At(pos, "values are nested more than %d deep", maxDepth) }

// IsVault reports whether text is a whole file encrypted by Ansible Vault.
func IsVault(text string) bool { return strings.HasPrefix(text, "$ANSIBLE_VAULT;") }

// ParseYAML reads one YAML or JSON document. Positions and errors name file. Warn, which may be nil,
// hears of keys that are given twice.
func ParseYAML(text, file string, warn func(error)) (any, error) {
	if start := strings.TrimSpace(text); strings.IndexAny(start, "{[") == 0 {
		if v, err := ParseJSON(text, file); err == nil {
			return v, nil
		}
	}
	c := converter{file: file, warn: warn}
	documents, err := c.decode(text)
	if len(documents) > 1 {
		return nil, fault.At(c.pos(documents[1]), "a second YAML document starts here").WithHint("remove the --- line")
	} else if err != nil || documents == nil {
		return nil, err
	}
	return c.document(documents[0])
}

// ParseYAMLStream reads any number of YAML documents.
func ParseYAMLStream(text, file string) (*List, error) {
	c, all := converter{file: file}, new(List)
	documents, err := c.decode(text)
	for i := 0; i < len(documents) && err == nil; i++ {
		all.Items = append(all.Items, nil)
		all.Items[i], err = c.document(documents[i])
	}
	return all, err
}

// yaml.v3 rejects a few things that Ansible accepts. For a second try, characters of private use
// stand in for them.
const forSlash, forQuestion = "\uf8f0", "\uf8f1"

var rejected = lazyregexp.New(`\\.|[^\s\[{,]\?|(?m)^%YAML 1\.2`)

func disguise(found string) string {
	switch {
	case found == `\/`:
		return forSlash
	case found[0] == '%' && len(found) > 2:
		return "%YAML 1.1"
	case found[0] == '\\':
		return found
	}
	return strings.ReplaceAll(found, "?", forQuestion)
}

func (c *converter) decode(text string) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); err == nil; {
		document := new(yaml.Node)
		if err = decoder.Decode(document); err == nil {
			documents = append(documents, document)
		}
	}
	if errors.Is(err, io.EOF) {
		return documents, nil
	}
	if !c.disguised && !strings.ContainsAny(text, forSlash+forQuestion) {
		if other := rejected().ReplaceAllStringFunc(text, disguise); other != text {
			c.disguised = true
			return c.decode(other)
		}
	}
	return nil, syntaxError(err, text, c.file)
}

var yamlMessage = lazyregexp.New(`^yaml: (?:line (\d+): )?(.*)`)

// unseenFaults are causes that the parser's message does not name, and an editor does not show.
var unseenFaults = []struct {
	pattern       func() *regexp.Regexp
	summary, hint string
}{
	{lazyregexp.New(`(?m)^ *\t`), "the line is indented with a tab", "indent with spaces"},
	{lazyregexp.New(`(?m)(^ *-?|:)\x{a0}`), "the line has a no-break space", "type an ordinary space in its place"},
	{lazyregexp.New("(?m)^```"), "the line is a Markdown fence", "remove it"},
}

func syntaxError(err error, text, file string) error {
	pos, message := Pos{file, 1}, err.Error()
	if match := yamlMessage().FindStringSubmatch(message); match != nil {
		message = match[2]
		if line, err := strconv.Atoi(match[1]); err == nil {
			pos.Line = line
		}
	}
	for _, known := range unseenFaults {
		if at := known.pattern().FindStringIndex(text); at != nil {
			if line := 1 + strings.Count(text[:at[0]], "\n"); line >= pos.Line-1 && line <= pos.Line+1 {
				return fault.At(Pos{file, line}, "this is not valid YAML: %s", known.summary).WithHint("%s", known.hint)
			}
		}
	}
	return fault.At(pos, "this is not valid YAML: %s", message).
		WithHint("check the indentation, brackets and quotes on this line and the next")
}

type converter struct {
	file      string
	warn      func(error)
	disguised bool

	anchors         map[*yaml.Node]anchor // complete values only
	values, aliased int                   // so far, as if aliases were written out
	deepest         int
}

// An alias shares its anchor's value, but whoever walks the document pays for each use.
type anchor struct {
	value          any
	values, height int
}

func (c *converter) pos(n *yaml.Node) Pos { return Pos{c.file, n.Line} }

func (c *converter) document(n *yaml.Node) (any, error) {
	c.anchors = map[*yaml.Node]anchor{}
	return c.convert(n.Content[0], 0)
}

func (c *converter) convert(n *yaml.Node, depth int) (v any, err error) {
	if depth > maxDepth {
		return nil, tooDeep(c.pos(n))
	}
	values, deepest := c.values, c.deepest
	c.values, c.deepest = values+1, depth
	switch n.Kind {
	case yaml.AliasNode:
		v, err = c.alias(n, depth)
	case yaml.SequenceNode:
		list := &List{Items: make([]any, len(n.Content))}
		for i := 0; i < len(n.Content) && err == nil; i++ {
			list.Items[i], err = c.convert(n.Content[i], depth+1)
		}
		v = list
	case yaml.MappingNode:
		v, err = c.mapping(n, depth)
	default:
		v, err = c.scalar(n)
	}
	switch {
	case err != nil:
		return nil, err
	case n.Tag == "!unsafe":
		v = MarkUnsafe(v)
	case n.Kind != yaml.ScalarNode && n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!map", "!!seq"}, n.Tag):
		return nil, fault.At(c.pos(n), "pinhop does not support the YAML tag %s here", n.Tag)
	}
	if n.Anchor != "" {
		c.anchors[n] = anchor{v, c.values - values, c.deepest - depth}
	}
	c.deepest = max(c.deepest, deepest)
	return v, nil
}

func (c *converter) alias(n *yaml.Node, depth int) (any, error) {
	target, complete := c.anchors[n.Alias]
	c.values, c.aliased, c.deepest = c.values+target.values, c.aliased+target.values, depth+target.height
	switch {
	case !complete:
		return nil, fault.At(c.pos(n), "the alias *%s is inside its own anchor", n.Value)
	case c.aliased > maxAliased:
		return nil, fault.At(c.pos(n), "the aliases so far stand for more than %d values", maxAliased)
	case c.deepest > maxDepth:
		return nil, tooDeep(c.pos(n))
	}
	return target.value, nil
}

// mapping puts merged keys first, as PyYAML does.
func (c *converter) mapping(n *yaml.Node, depth int) (*Map, error) {
	own, merged := &Map{entries: make([]Entry, 0, len(n.Content)/2)}, new(Map)
	for pair := range slices.Chunk(n.Content, 2) {
		pos := c.pos(pair[0])
		key, keyErr := c.convert(pair[0], depth+1)
		v, err := c.convert(pair[1], depth+1)
		_, isText := Text(key)
		switch before, twice := own.Get(key); {
		case keyErr != nil || err != nil:
			return nil, errors.Join(keyErr, err)
		case pair[0].Tag == "!!merge":
			if !merged.mergeKey(v) {
				return nil, fault.At(pos, "<< needs a map or a list of maps")
			}
			continue
		case !isText && key != nil:
			return nil, fault.At(pos, "a key must be plain text").WithHint(`quote a value that starts with {{, as in "{{ name }}"`)
		case twice && c.warn != nil:
			c.warn(fault.At(pos, "the key %q replaces the one on line %d", Str(key), before.Pos.Line))
		}
		own.Set(Entry{key, v, pos})
	}
	if merged.Len() == 0 {
		return own, nil
	}
	merged.Update(own)
	return merged, nil
}

// mergeKey takes in a map, or a list of maps of which the first wins.
func (m *Map) mergeKey(from any) bool {
	sources, isList := Items(from)
	if !isList {
		sources = []any{from}
	}
	for _, source := range slices.Backward(sources) {
		other, ok := source.(*Map)
		if !ok {
			return false
		}
		m.Update(other)
	}
	return true
}

func (c *converter) scalar(n *yaml.Node) (any, error) {
	text := n.Value
	if c.disguised {
		slash := `\/`
		if n.Style&yaml.DoubleQuotedStyle != 0 {
			slash = "/"
		}
		text = strings.NewReplacer(forSlash, slash, forQuestion, "?").Replace(text)
	}
	switch {
	case n.Style == 0, n.Style == yaml.TaggedStyle && n.Tag == "!unsafe":
		return plainScalar(text), nil
	case n.Style&yaml.TaggedStyle == 0:
		return text, nil
	}
	switch n.Tag {
	case "!unsafe", "!!str", "!!python/unicode":
		return text, nil
	case "!vault", "!vault-encrypted":
		return Vaulted(text), nil
	case "!!binary":
		if data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
			return string(data), nil
		}
	case "!!float":
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f, nil
		}
		fallthrough
	case "!!int", "!!bool", "!!null", "!!timestamp":
		if v := plainScalar(text); v != any(text) {
			return v, nil
		}
	default:
		return nil, fault.At(c.pos(n), "unknown YAML tag %s", n.Tag).WithHint("quote a value that starts with !")
	}
	return nil, fault.At(c.pos(n), "the value does not fit its tag, %s", n.Tag)
}
