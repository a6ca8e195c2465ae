package lookup

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/pyregex"
	"github.com/pinhop/pinhop/internal/value"
)

// These lookups list the names of hosts and of variables.
func init() {
	plugins["inventory_hostnames"] = plugin{outside: true, run: inventoryHostnames}
	plugins["varnames"] = plugin{outside: true, run: func(c *call) ([]any, error) {
		if slices.ContainsFunc(c.terms, func(term any) bool { return value.TypeName(term) != "str" }) {
			return nil, c.failf("each term must be text")
		}
		return eachTerm(varnames)(c)
	}}
}

func inventoryHostnames(c *call) ([]any, error) {
	if c.Select == nil {
		return nil, c.failf("there is no inventory here")
	}
	var patterns []string
	for _, term := range flattened(c.terms) {
		patterns = append(patterns, value.Str(term))
	}
	if patterns == nil {
		return nil, nil
	}
	hosts, _, err := c.Select(strings.Join(patterns, ","))
	return anyOf(hosts), err
}

func varnames(c *call, pattern string) (items []any, _ error) {
	names, err := c.vars.Names()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if matches, err := c.search(pattern, name); err != nil {
			return nil, err
		} else if matches {
			items = append(items, name)
		}
	}
	return items, nil
}

// search reports whether one of Python's regular expressions matches anywhere in a name.
func (c *call) search(pattern, name string) (bool, error) {
	compiled, err := pyregex.Compile(pattern, 0)
	if err != nil {
		return false, c.failf("%v", err)
	}
	return compiled.MatchString(name)
}
