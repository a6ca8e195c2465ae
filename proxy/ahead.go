package proxy

import (
	"context"

	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// LoginAhead has the daemon log in by the route of a task that is still to come, as [pool.Pool.LoginAhead]
// does. Whatever stands in the way is left for that task to meet and to report.
func (c *Client) LoginAhead(ctx context.Context, t Task) {
	_, _ = c.request(ctx, t.request(wire.Ahead), t.streams())
}

// loginAhead enters a login in the ledger, and nothing else.
func (c *call) loginAhead() {
	cfg, req, err := c.prepare(resolver.ForTask)
	if err != nil {
		return
	}
	req.Ask = func(context.Context, string, bool) (string, error) { return "", pool.ErrCannotAsk }
	route, err := c.aheadResolver.Resolve(c.ctx, cfg, req)
	if err != nil || route.Target == nil {
		return
	}
	rec := c.record("api", kindLogin)
	rec.Task, rec.Source, rec.DelegatedBy = "", "", "" // it serves whichever task comes first
	rec.take(route)
	c.pool.LoginAhead(c.ctx, route.Target, pool.Asker{Warn: c.warn, Run: c.req.RunID, Used: func(way []pool.Use, _ bool) {
		rec.took(way)
		rec.writeIfNew()
	}})
}
