package jinja

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/jmespath-community/go-jmespath/pkg/parsing"

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
)

// The library parses a query, and this file runs it: the library's own interpreter works on Go's
// maps and floats, and so would return keys in a random order and 1 for 1.0.

const maxQuery = 1 << 16

func init() {
	filters.add("community.general", builtins{"json_query(data, expr)": func(a *args) any {
		a.require(len(a.text(1)) <= maxQuery, "the query is longer than %d bytes", maxQuery)
		tree, err := parsing.NewParser().Parse(queryQuoted().ReplaceAllStringFunc(a.text(1), quoteLiteral))
		a.check(err)
		return a.query(tree, a.v[0])
	}})
}

var queryQuoted = lazyregexp.New(`'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|` + "`(\\\\.|[^`\\\\])*`")

// quoteLiteral makes a string of a literal that is not JSON, as Python's JMESPath still does.
func quoteLiteral(found string) string {
	if inner := found[1 : len(found)-1]; found[0] == '`' && !json.Valid([]byte(inner)) {
		return "`\"" + strings.TrimLeft(inner, " ") + "\"`"
	}
	return found
}

func queryTruth(a *args, v any) bool {
	_, isNumber := value.Float(v)
	return isNumber && v != false || a.truth(v)
}

func (a *args) query(node parsing.ASTNode, v any) any {
	a.spend(2)
	child := func(i int) any { return a.query(node.Children[i], v) }
	switch node.NodeType {
	case parsing.ASTIdentity, parsing.ASTCurrentNode:
		return v
	case parsing.ASTField:
		m, _ := v.(*value.Map)
		return m.Value(node.Value)
	case parsing.ASTLiteral:
		text, _ := json.Marshal(node.Value) // it came from JSON
		return a.parsed(value.ParseJSON(string(text), "the query"))
	case parsing.ASTSubexpression, parsing.ASTIndexExpression, parsing.ASTPipe:
		return a.query(node.Children[1], child(0))
	case parsing.ASTOrExpression, parsing.ASTAndExpression:
		if left := child(0); queryTruth(a, left) == (node.NodeType == parsing.ASTOrExpression) {
			return left
		}
		return child(1)
	case parsing.ASTNotExpression:
		return !queryTruth(a, child(0))
	case parsing.ASTComparator:
		return a.queryComparison(node, child(0), child(1))
	case parsing.ASTIndex, parsing.ASTSlice:
		return a.queryIndex(node, v)
	case parsing.ASTFlatten:
		if items, ok := value.Items(child(0)); ok {
			return &value.List{Items: a.flatten(items, 1, false)}
		}
		return nil
	case parsing.ASTProjection, parsing.ASTFilterProjection, parsing.ASTValueProjection:
		return a.projection(node, child(0))
	case parsing.ASTMultiSelectList:
		return when(v != nil, a.settle(&value.List{Items: mapped(node.Children, func(n parsing.ASTNode) any { return a.query(n, v) })}))
	case parsing.ASTMultiSelectHash:
		m := new(value.Map)
		for _, pair := range node.Children {
			m.Put(pair.Value, a.query(pair.Children[0], v))
		}
		return when(v != nil, a.settle(m))
	case parsing.ASTFunctionExpression:
		return a.queryFunction(node, v)
	}
	return a.fail("json_query: the query uses syntax that JMESPath does not have")
}

func (a *args) queryComparison(node parsing.ASTNode, left, right any) any {
	if node.Value == parsing.TOKEQ || node.Value == parsing.TOKNE {
		return (value.Equal(left, right) && (typeName(left) == "bool") == (typeName(right) == "bool")) == (node.Value == parsing.TOKEQ)
	}
	if order, ok := value.Compare(left, right); ok {
		return map[any]bool{parsing.TOKLT: order < 0, parsing.TOKLTE: order <= 0, parsing.TOKGT: order > 0, parsing.TOKGTE: order >= 0}[node.Value]
	}
	return nil
}

func (a *args) queryIndex(node parsing.ASTNode, v any) any {
	if !isSequence(v) {
		return nil
	} else if index, ok := node.Value.(int); ok {
		item, _ := a.ownItem(v, int64(index))
		return item
	}
	return a.slice(v, mapped(node.Value.([]*int), func(bound *int) any {
		if bound == nil {
			return nil
		}
		return int64(*bound)
	}))
}

func (a *args) projection(node parsing.ASTNode, source any) any {
	items, ok := value.Items(source)
	if node.NodeType == parsing.ASTValueProjection {
		m, isMap := source.(*value.Map)
		items, ok = valuesOf(m), isMap
	}
	kept := new(value.List)
	for _, item := range items {
		if node.NodeType != parsing.ASTFilterProjection || queryTruth(a, a.query(node.Children[2], item)) {
			if v := a.query(node.Children[1], item); v != nil {
				kept.Items = append(kept.Items, v)
			}
		}
	}
	return when(ok, kept)
}

func (a *args) queryFunction(node parsing.ASTNode, v any) any {
	f := queryFunctions.find(node.Value.(string))
	if f == nil {
		panic(queryFunctions.missing(node.Value.(string), a.at, nil))
	}
	return f.call(a.frame, call{positional: mapped(node.Children, func(argument parsing.ASTNode) any {
		if argument.NodeType == parsing.ASTExpRef {
			return &function{"&", func(_ *frame, c call) any { return a.query(argument.Children[0], c.positional[0]) }}
		}
		return a.query(argument, v)
	})})
}

var queryFunctions = newTable("JMESPath function", nil)

func init() {
	via := func(t *table, name string, more ...any) func(*args) any {
		return func(a *args) any { return t.find(name).call(a.frame, call{positional: slices.Concat(a.v, more)}) }
	}
	by := func(a *args, i int) func(any) any {
		return func(item any) any { return a.invoke(a.v[i], call{positional: []any{item}}) }
	}
	extreme := func(a *args, key func(any) any) any {
		item, _ := a.ownItem(value.Tuple(a.sorted(a.list(0), strings.HasPrefix(a.name, "max"), key)), int64(0))
		return item
	}
	queryFunctions.add("", builtins{
		"abs(v)": via(filters, "abs"), "length(v)": via(filters, "length"), "reverse(v)": via(filters, "reverse"), "sum(v)": via(filters, "sum"),
		"keys(v)": via(dictMethods, "keys"), "values(v)": via(dictMethods, "values"), "contains(v, x)": via(tests, "contains"),
		"sort(v)":               via(filters, "sort", false, true),
		"sort_by(v, by~)":       func(a *args) any { return a.sorted(a.list(0), false, by(a, 1)) },
		"min|max(v)":            func(a *args) any { return extreme(a, itself) },
		"min_by|max_by(v, by~)": func(a *args) any { return extreme(a, by(a, 1)) },
		"map(by~, v)":           func(a *args) any { return mapped(a.list(1), by(a, 0)) },
		"starts_with(s, x)":     func(a *args) any { return strings.HasPrefix(a.text(0), a.text(1)) },
		"ends_with(s, x)":       func(a *args) any { return strings.HasSuffix(a.text(0), a.text(1)) },
		"join(glue, v)":         func(a *args) any { return a.join(a.list(1), a.text(0)) },
		"merge(*dicts)":         combine,
		"floor(v)":              func(a *args) any { return a.truncated(math.Floor(a.number(0))) },
		"ceil(v)":               func(a *args) any { return a.truncated(math.Ceil(a.number(0))) },
		"avg(v)": func(a *args) any {
			return when(a.flag(0), a.operate("/", via(filters, "sum")(a), int64(max(1, len(a.list(0))))))
		},
		"not_null(*values)": func(a *args) any { return cmp.Or(a.rest...) },
		"to_array(v)": func(a *args) any {
			if isSequence(a.v[0]) {
				return a.v[0]
			}
			return a.v
		},
		"to_string(v)": func(a *args) any {
			if text, ok := a.v[0].(string); ok {
				return text
			}
			return string(value.JSON{Comma: ",", Colon: ":", ASCII: true}.Append(nil, a.v[0]))
		},
		"to_number(v)": func(a *args) any {
			if n, ok := value.ParseInt(a.printed(0), 10); ok {
				return n
			}
			f, ok := toFloat(a.printed(0))
			return when(ok, f)
		},
		"type(v)": func(a *args) any {
			return cmp.Or(map[string]string{"str": "string", "bool": "boolean", "list": "array", "tuple": "array", "dict": "object", "NoneType": "null"}[typeName(a.v[0])], "number")
		},
	})
}
