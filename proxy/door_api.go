package proxy

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/resolver"
)

// api is the door for programs: run, put, fetch and reset, by name and variables.
func (c *call) api() (result *wire.Result, err error) {
	if c.req.Op == wire.Identify {
		cfg, req, err := c.prepare(resolver.ForTask)
		if err != nil {
			return nil, err
		}
		name, err := c.resolver.Identify(c.ctx, cfg, req)
		return &wire.Result{Name: name}, err
	}

	rec := c.record("api", kinds[c.req.Op])
	defer func() {
		if (c.req.Op == wire.Run || c.req.Op == wire.Module) && err == nil {
			rec.end(&result.ExitStatus, nil)
		} else if c.req.Op != wire.Reset {
			rec.end(nil, err)
		}
	}()
	route, err := c.taskRoute(rec)
	if err != nil {
		return nil, err
	}
	result = &wire.Result{Name: route.Name, Connection: route.Connection}
	if route.Container != nil {
		result.ContainerUser = route.Container.User
	}
	// One of Ansible's tasks is a row of short commands and transfers.
	host := remote.Host{Pool: c.pool, Route: route, Asker: rec.asker(), Busy: c.req.HasInventory && (c.req.Op == wire.Run || c.req.Op == wire.Put)}
	switch op := c.req.Op; {
	case op == wire.Resolve:
	case route.Target == nil:
		err = fault.New("%q is reached by the connection type %q, not by SSH", route.Name, route.Connection)
	case op == wire.Run:
		result.ExitStatus, err = c.runCommand(host)
	case op == wire.Module && route.Session.TTY == "force": // the client is lent nothing, and runs the command as any other
	case op == wire.Lend || op == wire.Module:
		result.ExitStatus, err = c.lend(host)
	case op == wire.Put:
		err = host.Put(c.ctx, string(c.req.Path), c.stdin())
	case op == wire.Fetch:
		result.Mode, err = c.fetchFile(host)
	case op == wire.Reset:
		c.pool.Reset(route.Target)
	case op == wire.Hold:
		return nil, c.hold(host, result, rec)
	}
	return result, err
}

func (c *call) runCommand(host remote.Host) (status int, err error) {
	most, err := c.maxOutput()
	if err != nil {
		return 0, err
	}
	return host.Run(c.ctx, remote.Command{
		Line: string(c.req.Command), Terminal: c.terminal(host.Route), MaxOutput: most,
		Stdin: c.stdin(), Stdout: c.conn.Writer(wire.Output), Stderr: c.conn.Writer(wire.Errors),
	})
}

// maxOutput limits the output of a task, which Ansible keeps in memory. Any other client, such as rsync, takes it
// as it comes, and whoever is lent a shell sees to a limit for each of its commands.
func (c *call) maxOutput() (int64, error) {
	if !c.req.HasInventory || c.req.Op == wire.Lend {
		return remote.Unlimited, nil
	}
	cfg, _, err := c.prepare(resolver.ForTask)
	if err != nil {
		return 0, err
	}
	return cfg.MaxOutput, nil
}

func (c *call) fetchFile(host remote.Host) (fs.FileMode, error) {
	cfg, _, err := c.prepare(resolver.ForTask)
	if err != nil {
		return 0, err
	}
	return host.Fetch(c.ctx, string(c.req.Path), c.conn.Writer(wire.Output), cfg.MaxFetch)
}

// kinds holds what the ledger calls each operation.
var kinds = map[wire.Op]string{
	wire.Run: "command", wire.Module: "command", wire.Put: "put", wire.Fetch: "fetch", wire.Lend: "task", wire.Resolve: "task", wire.Hold: "task",
}

// ticket is a route that a task holds, and that task's entry in the ledger.
type ticket struct {
	route *resolver.Route
	entry ledger.Entry
}

func (c *call) taskRoute(rec *record) (*resolver.Route, error) {
	if c.req.Ticket == "" {
		return rec.route(resolver.ForTask, "")
	}
	found, ok := c.tickets.Load(c.req.Ticket)
	if !ok {
		return nil, errors.New("the task that this transfer belongs to is over, or its daemon has died")
	}
	held := found.(ticket)
	rec.Run, rec.Task, rec.Source, rec.Name, rec.DelegatedBy = held.entry.Run, held.entry.Task, held.entry.Source, held.entry.Name, held.entry.DelegatedBy
	rec.take(held.route)
	return held.route, nil
}

func (c *call) terminal(route *resolver.Route) string {
	if tty := route.Session.TTY; c.req.TTY == "never" || tty == "no" || tty != "force" && c.req.TTY != "wanted" {
		return ""
	}
	return cmp.Or(c.req.Caller.Getenv("TERM"), "dumb")
}

// hold lets another process, such as the one that rsync starts, take this very route without
// seeing its variables.
func (c *call) hold(host remote.Host, result *wire.Result, rec *record) error {
	release, err := c.pool.Login(c.ctx, host.Route.Target, host.Asker)
	if err != nil {
		return err
	}
	defer release()
	result.Ticket = rand.Text()
	c.tickets.Store(result.Ticket, ticket{host.Route, rec.Entry})
	defer c.tickets.Delete(result.Ticket)
	c.finish(result, nil)
	<-c.ctx.Done()
	return nil
}
