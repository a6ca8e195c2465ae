package engine

import (
	"cmp"
	"time"

	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// keywords reads a task's, and keeps the first error.
type keywords struct {
	*scope
	problem error
}

// nearest returns the rendered value of a keyword, from the task or else the nearest ancestor that has one, and that node.
func (k *keywords) nearest(name string) (value.Entry, *playbook.Task) {
	for node := range k.task.Lineage() {
		if e := k.of(node.Keywords, name); e.Value != nil {
			return e, node
		}
	}
	return k.of(k.keywords, name), nil
}

// of returns one keyword of a map, with a nil value if it is not there, or is omitted.
func (k *keywords) of(written *value.Map, name string) value.Entry {
	e, _ := written.Get(name)
	var err error
	if e.Value, err = k.render(e); e.Value == jinja.Omit || err != nil {
		e.Value = nil
	} else if e.Value != nil {
		e.Value, err = playbook.Convert(e)
	}
	k.problem = cmp.Or(k.problem, err)
	return e
}

func (k *keywords) value(name string) any {
	e, _ := k.nearest(name)
	return e.Value
}

func (k *keywords) flag(name string) bool { return k.value(name) == true }

// secret is no_log. If it cannot be told whether the task has secrets, it has.
func (k *keywords) secret() bool { return k.flag("no_log") || k.problem != nil }

func (k *keywords) number(name string, otherwise int) int {
	if n, ok := k.value(name).(int64); ok {
		return int(n)
	}
	return otherwise
}

func (k *keywords) seconds(name string, otherwise int) time.Duration {
	return time.Duration(k.number(name, otherwise)) * time.Second
}

// choice returns a keyword that has playbook.Choices, of which the first is the default.
func (k *keywords) choice(name string) string {
	e, _ := k.nearest(name)
	if e.Value == nil {
		return playbook.Choices(name)[0]
	}
	chosen, err := playbook.Choose(e)
	k.problem = cmp.Or(k.problem, err)
	return chosen
}

func flattened(v any) (flat []any) {
	if _, isList := value.Items(v); !isList {
		return value.AsList(v)
	}
	for _, item := range value.AsList(v) {
		flat = append(flat, flattened(item)...)
	}
	return flat
}
