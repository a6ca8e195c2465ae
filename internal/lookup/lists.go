package lookup

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

// maxItems is the most that a lookup makes of a few terms, and as many as a template's list may hold.
const maxItems = 1 << 21

// These lookups only rearrange their terms.
func init() {
	plugins["list"] = plugin{run: func(c *call) ([]any, error) { return c.terms, nil }}
	plugins["items"] = plugin{run: func(c *call) ([]any, error) { return spread(c.terms), nil }}
	plugins["flattened"] = plugin{general: true, run: func(c *call) ([]any, error) { return flattened(c.terms), nil }}
	plugins["indexed_items"] = plugin{run: indexedItems}
	plugins["random_choice"] = plugin{run: randomChoice}
	plugins["dict"] = plugin{run: dict}
	plugins["together"] = plugin{run: together}
	plugins["nested"] = plugin{run: nested}
	plugins["cartesian"] = plugin{general: true, run: cartesian}
}

// spread puts the items of each list in its place.
func spread(terms []any) (items []any) {
	for _, term := range terms {
		if inner, ok := value.Items(term); ok {
			items = append(items, inner...)
		} else {
			items = append(items, term)
		}
	}
	return items
}

// flattened ends a list at the text that older Ansible made of a null, as the original does.
func flattened(terms []any) (items []any) {
	for _, term := range terms {
		if inner, ok := value.Items(term); ok {
			items = append(items, flattened(inner)...)
		} else if term == "None" || term == "null" {
			break
		} else {
			items = append(items, term)
		}
	}
	return items
}

func indexedItems(c *call) ([]any, error) {
	items := spread(c.terms)
	for i, item := range items {
		items[i] = value.ListOf([]any{int64(i), item})
	}
	return items, nil
}

func randomChoice(c *call) ([]any, error) {
	if len(c.terms) == 0 {
		return nil, nil
	}
	return []any{c.terms[rand.IntN(len(c.terms))]}, nil
}

func dict(c *call) (items []any, _ error) {
	for _, term := range c.terms {
		m, ok := term.(*value.Map)
		if !ok {
			return nil, c.failf("each term must be a dictionary")
		}
		for _, e := range m.Entries() {
			items = append(items, value.MapOf("key", e.Key, "value", e.Value))
		}
	}
	return items, nil
}

// members returns what Python finds in a value: a list's items, a map's keys, a text's characters. Any other is its own only member.
func members(v any) (items []any) {
	switch v := v.(type) {
	case string:
		return anyOf(strings.Split(v, ""))
	case *value.Map:
		for _, e := range v.Entries() {
			items = append(items, e.Key)
		}
		return items
	}
	return spread([]any{v})
}

func together(c *call) (items []any, _ error) {
	if len(c.terms) == 0 {
		return nil, c.failf("it takes at least one list")
	}
	var rows [][]any
	for column, term := range c.terms {
		for i, item := range members(term) {
			if i == len(rows) {
				rows = append(rows, make([]any, len(c.terms)))
			}
			rows[i][column] = item
		}
	}
	for _, row := range rows {
		items = append(items, value.ListOf(spread(row)))
	}
	return items, nil
}

// nested takes one level of lists out of its rows with each further term, and one more at the end.
func nested(c *call) (rows []any, err error) {
	if len(c.terms) == 0 {
		return nil, c.failf("it takes at least one list")
	}
	rows = members(c.terms[0])
	for _, term := range c.terms[1:] {
		if rows, err = c.product(rows, members(term)); err != nil {
			return nil, err
		}
	}
	for i, row := range rows {
		rows[i] = value.ListOf(spread(members(row)))
	}
	return rows, nil
}

func cartesian(c *call) (rows []any, err error) {
	if len(c.terms) == 0 {
		return nil, c.failf("it takes at least one list")
	}
	rows = []any{new(value.List)}
	for _, term := range c.terms {
		items := spread([]any{term})
		if _, isMap := term.(*value.Map); isMap {
			items = members(term)
		}
		if rows, err = c.product(rows, items); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// product joins each row with each item.
func (c *call) product(rows, items []any) (joined []any, _ error) {
	if len(rows)*len(items) > maxItems {
		return nil, c.failf("that makes more than %d items", maxItems)
	}
	joined = slices.Grow(joined, len(rows)*len(items))
	for _, row := range rows {
		for _, item := range items {
			joined = append(joined, &value.List{Items: spread([]any{row, item})})
		}
	}
	return joined, nil
}
