package lookup

import (
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/value"
)

func init() {
	plugins["subelements"] = plugin{run: subelements, options: []argspec.Option{{Name: "skip_missing", Type: argspec.Bool}}}
}

func subelements(c *call) (items []any, _ error) {
	usage := c.failf("it takes a list of dictionaries, a key, and perhaps a dictionary with skip_missing")
	if len(c.terms) < 2 || len(c.terms) > 3 {
		return nil, usage
	} else if len(c.terms) == 3 {
		if flags, ok := c.terms[2].(*value.Map); !ok {
			return nil, usage
		} else if err := c.set(flags); err != nil {
			return nil, err
		}
	}
	records, isList := value.Items(c.terms[0])
	byName, isMap := c.terms[0].(*value.Map)
	path, isText := c.terms[1].(string)
	if !isList && !isMap || !isText {
		return nil, usage
	} else if skipped(byName) {
		return nil, nil
	}
	for _, e := range byName.Entries() {
		records = append(records, e.Value)
	}
	for i, item := range records {
		record, ok := item.(*value.Map)
		if !ok {
			return nil, c.failf("item %d is not a dictionary", i+1)
		} else if skipped(record) {
			continue
		}
		rest, taken, found := take(record, strings.Split(path, "."))
		elements, isList := value.Items(taken)
		if !found && !c.args.Flag("skip_missing") {
			return nil, c.failf("could not find the key %q in item %d", path, i+1).WithHint("set skip_missing to pass over such items")
		} else if found && !isList {
			return nil, c.failf("the key %q should point to a list in item %d", path, i+1)
		}
		for _, element := range elements {
			items = append(items, value.ListOf([]any{rest, element}))
		}
	}
	return items, nil
}

// skipped reports whether a map is the result of a task that was skipped.
func skipped(m *value.Map) bool {
	e, found := m.Get("skipped")
	return found && e.Value != false
}

// take returns a copy of a map without the value that a path of keys leads to, and that value.
func take(m *value.Map, path []string) (rest *value.Map, taken any, found bool) {
	e, found := m.Get(path[0])
	if rest = m.Clone(); len(path) == 1 {
		rest.Delete(path[0])
		return rest, e.Value, found
	}
	inner, _ := e.Value.(*value.Map)
	inner, taken, found = take(inner, path[1:])
	rest.Put(path[0], inner)
	return rest, taken, found
}
