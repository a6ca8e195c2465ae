package proxy

import (
	"context"
	"errors"
	"sync"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/peer"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// A visit is one ssh client's stay, at the pinned door or at a ControlPath. It resolves the name afresh
// for each session and each forwarded connection, since one ssh may live long and an edit counts at once.
type visit struct {
	*call
	door   string // for the ledger
	user   string // beats the inventory's, if set
	client *peer.Process
	line   peer.CommandLine
	// options costs a process, so a plain command does without.
	options func() (peer.Options, error)
	master  *master // may be nil
}

func (c *call) visit(door string, client *peer.Process) *visit {
	line := client.CommandLine()
	if c.sshFlags = line.Settings; line.Mentions("", "BatchMode") {
		c.person.Ask = func(context.Context, string, bool) (string, error) { return "", errors.New("BatchMode forbids asking") }
	}
	return &visit{call: c, door: door, client: client, line: line,
		options: sync.OnceValues(func() (peer.Options, error) { return client.Options(c.ctx) })}
}

// agentUse says which connections a request may go on. Those that forward an agent are kept apart.
type agentUse int

const (
	withoutAgent agentUse = iota
	withAgent
	// asLikely is for what is no session. It goes where the client's sessions are likely to, which saves a login.
	asLikely
)

func (v *visit) resolve(rec *record, use agentUse) (*resolver.Route, error) {
	route, err := rec.route(resolver.ForSSH, v.user)
	if err != nil {
		return nil, err
	}
	target := route.Target
	configured := target.ForwardAgent != "" || v.line.Mentions("A", "ForwardAgent")
	if target.ForwardAgent = ""; route.Container == nil && (use == withAgent || use == asLikely && configured) {
		options, err := v.options()
		if err != nil {
			return nil, err
		}
		target.ForwardAgent = options.Agent
	}
	if v.master != nil {
		v.master.served(target)
	}
	return route, nil
}

// logIn makes sure of a connection, and keeps it until release is called.
func (v *visit) logIn(ctx context.Context) (route *resolver.Route, release func(), err error) {
	rec := v.record(v.door, kindLogin)
	var held func()
	if route, err = v.resolve(rec, asLikely); err == nil {
		held, err = v.pool.Login(ctx, route.Target, rec.asker())
	}
	if err != nil {
		rec.end(nil, err)
		return nil, func() {}, err
	}
	return route, func() {
		held()
		rec.end(nil, nil)
	}, nil
}

func (v *visit) forwarder(rec *record) (*resolver.Hop, error) {
	route, err := v.resolve(rec, asLikely)
	if err != nil {
		return nil, err
	}
	if route.Container != nil {
		return nil, fault.New("%q is a container, for which pinhop forwards no ports", route.Name).
			WithHint("forward through its physical host")
	}
	return route.Target, nil
}

// dial has the host connect to an address, and hands that connection to use. It is closed when use returns.
func (v *visit) dial(ctx context.Context, network, address string, use func(far pool.Stream)) (err error) {
	rec := v.record(v.door, "forward")
	defer func() { rec.end(nil, err) }()
	hop, err := v.forwarder(rec)
	if err != nil {
		return err
	}
	far, err := v.pool.Dial(ctx, hop, rec.asker(), network, address)
	if err != nil {
		return err
	}
	defer func() { go far.Close() }() // which waits for a host that has gone silent
	use(far)
	return nil
}

// listen has the host listen on an address until stop is called. Lost is told if the host goes away first.
func (v *visit) listen(network, address string, accept func(far pool.Stream, origin string), lost func(error)) (port int, stop func(), err error) {
	rec := v.record(v.door, "forward")
	var listener *pool.Listener
	hop, err := v.forwarder(rec)
	if err == nil {
		listener, err = v.pool.Listen(v.ctx, hop, rec.asker(), network, address, accept)
	}
	if err != nil {
		rec.end(nil, err)
		return 0, nil, err
	}
	ctx, cancel := context.WithCancel(v.ctx)
	closed := make(chan struct{})
	v.running.Go(func() {
		err := listener.Wait(ctx)
		listener.Close()
		rec.end(nil, err)
		if close(closed); err != nil && ctx.Err() == nil {
			lost(err)
		}
	})
	return listener.Port, func() {
		cancel()
		<-closed
	}, nil
}
