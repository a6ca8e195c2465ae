package proxy

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/wire"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// A record makes the ledger's entry for one session. A door resolves the name with route, gives the pool
// its asker, and calls end. The entry is written once the pool has a way for it, or else at the end.
type record struct {
	call *call
	ledger.Entry
	written, ended bool
}

// kindLogin is a login made ahead of need. At a door for ssh, the first session that follows takes it over as its own.
const kindLogin = "login"

func (c *call) record(door, kind string) *record {
	req := c.req
	return &record{call: c, Entry: ledger.Entry{
		Time: time.Now(), Door: door, Kind: kind, Run: ledger.RunName(req.RunID), Task: req.Task, Source: req.Source,
		Name: req.Name, DelegatedBy: req.DelegatedBy, Daemon: os.Getpid(),
	}}
}

// route resolves the name, and enters the way that is planned.
func (r *record) route(purpose resolver.Purpose, user string) (*resolver.Route, error) {
	route, err := r.call.route(purpose, user)
	if err == nil {
		r.take(route)
	}
	if purpose == resolver.ForTunnel { // ssh chooses one, out of pinhop's sight
		r.User = ""
	}
	return route, err
}

func (r *record) take(route *resolver.Route) {
	if route.Container != nil {
		r.Container = route.Container.Name
	}
	planned := func(hop *resolver.Hop) ledger.Hop {
		return ledger.Hop{Host: hop.Name, Address: hop.Addresses[0], Port: hop.Port, User: hop.User}
	}
	if route.Target != nil {
		r.Hop = planned(route.Target)
		for _, jump := range route.Target.Jumps() {
			r.Jumps = append(r.Jumps, planned(jump))
		}
	}
	r.Host = route.Name
}

// hops returns the jump hosts, and last the target.
func (r *record) hops() (all []*ledger.Hop) {
	for i := range r.Jumps {
		all = append(all, &r.Jumps[i])
	}
	return append(all, &r.Hop)
}

func (r *record) asker() pool.Asker {
	who := r.call.asker()
	who.Used = func(way []pool.Use, arrived bool) {
		r.took(way)
		if arrived && r.Kind == kindLogin {
			r.call.login.Store(r)
		} else if arrived {
			r.takeOver(r.call.login.Swap(nil))
			r.write()
		}
	}
	return who
}

func (r *record) took(way []pool.Use) {
	hops := r.hops()
	for _, use := range way {
		if depth := len(use.Hop.Jumps()); depth < len(hops) { // what a forward leads to is no hop
			hop := hops[depth]
			if hop.Address, hop.HostKey, hop.Connection = use.Address, use.HostKey, use.Connection; use.Connection != 0 {
				hop.Reused = &use.Reused
			}
		}
	}
}

func (r *record) takeOver(login *record) {
	if login == nil {
		return
	}
	if mine := r.hops(); slices.EqualFunc(mine, login.hops(), func(a, b *ledger.Hop) bool { return a.Connection == b.Connection }) {
		for i, hop := range login.hops() {
			mine[i].Reused = hop.Reused
		}
	} else {
		login.writeIfNew()
	}
}

func (r *record) writeIfNew() {
	if r.Outcome = ledger.Done; r.Logins() > 0 {
		r.write()
	}
}

func (r *record) write() {
	c := r.call
	r.written = true
	if err := ledger.In(c.req.Caller.StateDir()).Add(&r.Entry); err != nil && !c.unrecorded.Swap(true) {
		c.warn(err.Error())
	}
	if c.req.Task != "" {
		tally := &wire.Tally{Logins: r.Logins(), Refused: r.Outcome == ledger.Refused}
		if r.Outcome == ledger.Unfinished {
			tally.Host, tally.HostKey = r.Host, r.HostKey
		}
		_ = c.conn.Send(wire.Message{Tally: tally}) // a client that left shows elsewhere
	}
}

// end notes the outcome, unless that has been done. Status is that of a command, or nil.
func (r *record) end(status *int, err error) {
	if r.ended {
		return
	}
	r.ended = true
	end := ledger.End{Outcome: ledger.Done, ExitStatus: status}
	switch {
	case err == nil:
	case r.call.ctx.Err() != nil || errors.Is(err, context.Canceled):
		end = ledger.End{Outcome: ledger.Cancelled}
	case r.written && fault.IsUnreachable(err):
		end = ledger.End{Outcome: ledger.Lost}
	case r.written: // its text may quote a path or the host's output
		end = ledger.End{Outcome: ledger.Failed}
	default:
		end = ledger.Refusal(err, config.Guards())
	}
	switch {
	case r.Kind == kindLogin && err == nil:
		if r.call.login.CompareAndSwap(r, nil) {
			r.writeIfNew()
		}
	case r.written:
		_ = ledger.In(r.call.req.Caller.StateDir()).Finish(&r.Entry, end) // the next entry warns
	case err != nil:
		r.End = end
		r.write()
	}
}
