package proxy

import (
	"context"

	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

func (c *Client) answer(ctx context.Context, q *wire.Query, inventory resolver.Inventory) *wire.Answer {
	answer, err := &wire.Answer{ID: q.ID}, pool.ErrCannotAsk
	switch {
	case q.Topic == wire.Prompt && c.Asker.Ask != nil:
		answer.Text, err = c.Asker.Ask(ctx, q.Text, q.Secret)
	case inventory == nil:
	case q.Topic == wire.Has:
		answer.Has, err = inventory.Has(ctx, q.Text)
	case q.Topic == wire.Hosts:
		answer.Hosts, err = inventory.Hosts(ctx)
	case q.Topic == wire.Vars:
		answer.Vars, err = varsOf(ctx, inventory, q.Text)
	}
	if err != nil {
		answer.Problem = err.Error()
	}
	return answer
}

func varsOf(ctx context.Context, inventory resolver.Inventory, name string) (sent []wire.Var, _ error) {
	vars, err := inventory.Vars(ctx, name)
	for _, v := range vars {
		sent = append(sent, wire.Var{Var: v})
	}
	return sent, err
}

// foretell returns what the daemon is sure to ask about a name. It leaves any trouble to that query.
func foretell(ctx context.Context, inventory resolver.Inventory, name string) map[string][]wire.Var {
	if has, err := inventory.Has(ctx, name); err == nil && has {
		if vars, err := varsOf(ctx, inventory, name); err == nil {
			return map[string][]wire.Var{name: vars}
		}
	}
	return nil
}
