package listing

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"text/tabwriter"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

// Definition is a value and its place. Secrets are hidden in it.
type Definition struct {
	Value json.RawMessage `json:"value"`
	From  string          `json:"from"`
	Of    string          `json:"of,omitempty"`
	Wins  bool            `json:"wins,omitempty"`
	// Rendered is set where two inventories have one template, and differ in what it gives.
	Rendered json.RawMessage `json:"rendered,omitempty"`
}

// shown returns a value as JSON, with each secret in it hidden.
func shown(view *inventory.View, e value.Entry) json.RawMessage {
	var hide func(e value.Entry) any
	hide = func(e value.Entry) any {
		if _, vaulted := e.Value.(value.Vaulted); vaulted || view.IsSecret(e) {
			return inventory.Hidden
		} else if f, ok := e.Value.(float64); ok && (math.IsInf(f, 0) || math.IsNaN(f)) { // which JSON lacks
			return value.Str(f)
		} else if m, ok := e.Value.(*value.Map); ok {
			m = m.Clone()
			for _, member := range m.Entries() {
				m.Put(member.Key, hide(member))
			}
			return m
		} else if items, ok := value.Items(e.Value); ok {
			list := new(value.List)
			for _, item := range items {
				list.Items = append(list.Items, hide(value.Entry{Value: item}))
			}
			return list
		}
		return e.Value
	}
	return value.JSON{}.Append(nil, hide(e))
}

// Why is every definition of one variable of one host, weakest first.
type Why struct {
	Host        string          `json:"host"`
	Variable    string          `json:"variable"`
	Definitions []Definition    `json:"definitions"`
	Value       json.RawMessage `json:"value,omitempty"` // rendered
	Problem     string          `json:"problem,omitempty"`
}

// Explain returns the story of a variable.
func Explain(view *inventory.View, host, variable string) (*Why, error) {
	if !view.Has(host) && !inventory.IsLocalhost(host) {
		return nil, fault.New("there is no host %q", host).DidYouMean(host, view.Names())
	}
	layers, err := view.Layers(host)
	if err != nil {
		return nil, err
	}
	why := &Why{Host: host, Variable: variable}
	var names []string
	for _, layer := range layers {
		for _, e := range layer.Vars.Entries() {
			if names = append(names, e.Name()); e.Name() == variable {
				why.Definitions = append(why.Definitions, Definition{Value: shown(view, e), From: e.Pos.String(), Of: layer.Owner})
			}
		}
	}
	if len(why.Definitions) == 0 {
		return nil, fault.New("the inventory gives %q no variable %q", host, variable).DidYouMean(variable, names)
	}
	why.Definitions[len(why.Definitions)-1].Wins = true

	effective, err := view.Effective(host)
	e, _ := effective.Get(variable)
	switch rendered, secret, problem := view.Render(host, e); {
	case problem != nil:
		why.Problem = fault.FirstLine(problem)
	case rendered == jinja.Omit:
		why.Problem = "it is omitted"
	case secret:
		why.Value = shown(view, value.Entry{Value: inventory.Hidden})
	default:
		why.Value = shown(view, value.Entry{Value: rendered})
	}
	return why, err
}

// Print writes the definitions as a table, and then the value.
func (w *Why) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, d := range w.Definitions {
		verdict := "loses"
		if d.Wins {
			verdict = "wins"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", verdict, fault.Printable(d.From), fault.Printable(d.Of), d.Value)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	outcome := "is " + string(w.Value)
	if w.Problem != "" {
		outcome = "has no value here: " + w.Problem
	}
	_, err := fmt.Fprintf(out, "%s of %s %s\n", w.Variable, w.Host, outcome)
	return err
}
