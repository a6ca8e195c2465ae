package bridge

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// answerer meets what a worker asks while it works on a request.
type answerer func(topic string, details argspec.Values) (any, error)

// ask is converse for a request that asks nothing back.
func (b *Bridge) ask(op string, details ...any) (any, error) {
	return b.converse(b.ctx, op, value.MapOf(details...), nil)
}

// converse gives a worker one request, and returns its answer.
func (b *Bridge) converse(ctx context.Context, op string, request *value.Map, answer answerer) (any, error) {
	w, err := b.helper.take(b.ctx)
	if err != nil {
		return nil, err
	}
	folders, playbooks := b.offered()
	message := value.MapOf("op", op, "folders", value.ListOf(folders), "playbook_dirs", value.ListOf(playbooks), "playbook_dir", b.cfg.Caller.Dir)
	message.Update(request)
	unwatch := context.AfterFunc(ctx, func() { w.Close() })
	for {
		_, _ = w.Write(append(value.JSON{Marks: true}.Append(nil, outgoing(message)), '\n')) // if it failed, reading tells
		line, _ := w.lines.ReadString('\n')
		parsed, _ := value.ParseJSON(line, "")
		fields, whole := incoming(parsed).(*value.Map)
		said := argspec.Values{Map: fields}
		if said.Has("ask") {
			message = reply(b.meet(said, answer))
			continue
		}
		if !unwatch() {
			return nil, context.Cause(ctx)
		} else if !whole {
			w.Close()
			return nil, b.helper.died()
		}
		b.helper.giveBack(w)
		switch text := said.Text("error"); {
		case said.Flag("unreachable"):
			return nil, fault.Unreachable("%s", text)
		case said.Flag("undefined"):
			return nil, jinja.Undefined(text)
		case said.Has("error"):
			return nil, errors.New(text)
		}
		return said.Value("value"), nil
	}
}

func (b *Bridge) meet(question argspec.Values, answer answerer) (any, error) {
	topic := question.Text("ask")
	if answer != nil {
		if v, err := answer(topic, question); !errors.Is(err, errNotMine) {
			return v, err
		}
	}
	switch topic {
	case "warn":
		b.ears.Warn(question.Text("text"))
	case "say":
		b.ears.Say(question.Text("text"))
	default:
		return nil, fault.New("a plugin cannot ask for %s here", topic)
	}
	return nil, nil
}

var errNotMine = errors.New("another answerer has this topic")

func reply(v any, err error) *value.Map {
	if err != nil {
		return value.MapOf("error", modules.Message(err), "undefined", jinja.IsUndefined(err), "unreachable", fault.IsUnreachable(err))
	}
	return value.MapOf("value", v)
}

// What JSON lacks travels as a map with one of these keys. values.py is the other end.
const pairsKey, timeKey = "__pinhop_pairs", "__pinhop_time"

func outgoing(v any) any {
	switch v := v.(type) {
	case value.Time:
		return value.MapOf(timeKey, v.ISO("T"))
	case *value.List, value.Tuple:
		list := value.ListOf(value.AsList(v))
		for i, item := range list.Items {
			list.Items[i] = outgoing(item)
		}
		return list
	case *value.Map:
		m, pairs, plain := new(value.Map), new(value.List), true
		for _, e := range v.Entries() {
			name, isText := e.Key.(string)
			plain = plain && isText && !strings.HasPrefix(name, "__ansible_") && !strings.HasPrefix(name, "__pinhop_")
			m.Put(e.Key, outgoing(e.Value))
		}
		if plain {
			return m
		}
		for _, e := range m.Entries() {
			pairs.Items = append(pairs.Items, value.Tuple{e.Key, e.Value})
		}
		return value.MapOf(pairsKey, pairs)
	}
	return v
}

func incoming(v any) any {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = incoming(item)
		}
	case *value.Map:
		m := new(value.Map)
		if text, ok := v.Value(timeKey).(string); ok {
			return parseTime(text)
		} else if pairs, ok := v.Value(pairsKey).(*value.List); ok {
			for _, pair := range pairs.Items {
				if parts := value.AsList(incoming(pair)); len(parts) == 2 {
					m.Put(parts[0], parts[1])
				}
			}
			return m
		}
		for _, e := range v.Entries() {
			m.Put(e.Key, incoming(e.Value))
		}
		return m
	}
	return v
}

func parseTime(text string) any {
	for layout, kind := range map[string]value.Time{time.DateOnly: {DateOnly: true}, "2006-01-02T15:04:05": {}, time.RFC3339: {Zoned: true}} {
		if t, err := time.Parse(layout, text); err == nil {
			kind.Time = t
			return kind
		}
	}
	return text
}
