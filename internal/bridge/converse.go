package bridge

import (
	"context"
	"errors"
	"syscall"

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
	var lazy handles
	read := func() argspec.Values {
		line, _ := w.lines.ReadString('\n') // if it failed, there is nothing to parse
		parsed, _ := value.ParseJSON(line, "")
		fields, _ := lazy.incoming(parsed).(*value.Map)
		return argspec.Values{Map: fields}
	}
	unwatch := context.AfterFunc(ctx, func() { w.Close() })
	if w.pid == 0 {
		w.pid = read().Int("pid")
	}
	for {
		_, _ = w.Write(append(value.JSON{Marks: true}.Append(nil, lazy.outgoing(message)), '\n')) // if it failed, reading tells
		said := read()
		if said.Has("ask") {
			if said.Has("handle") {
				said.Put("variables", lazy.of(said.Value("handle")))
			}
			message = reply(b.meet(said, answer))
			continue
		}
		if !unwatch() {
			if w.pid > 1 {
				_ = syscall.Kill(w.pid, syscall.SIGKILL) // it may have noticed by itself
			}
			return nil, context.Cause(ctx)
		} else if said.Len() == 0 {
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
