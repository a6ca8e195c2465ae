package pool

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/pinhop/pinhop/resolver"
)

// A dial is one new connection on its way. It outlives the request that started it, and serves
// all who wait for it.
type dial struct {
	group *group
	hop   *resolver.Hop
	ahead bool  // of need, so how it ends says nothing of a request that comes later
	conn  *conn // conn and err are guarded by Pool.mu
	err   error

	joined  chan struct{} // closed by the first join
	mu      sync.Mutex
	waiters []*waiter
	forRuns []string // of all who have joined
}

type waiter struct {
	ctx context.Context
	Asker
}

func (p *Pool) startDial(g *group, hop *resolver.Hop, creds *credentials) *dial {
	d := &dial{group: g, hop: hop, joined: make(chan struct{})}
	p.running.Go(func() {
		<-d.joined
		c, err := p.connect(p.ctx, hop, creds, Asker{Ask: d.ask, Warn: d.warn, Run: d.runs()[0]})
		p.mu.Lock()
		defer p.mu.Unlock()
		p.reachLocked(hop, -1)
		if d.conn, d.err, g.dial = c, err, nil; err == nil {
			p.adoptLocked(g, c)
		} else {
			g.paused = time.Now()
		}
		p.rejections.note(hop, g.id, d.runs(), err)
		p.changedLocked(g)
	})
	return d
}

// join offers who as someone to ask, until leave is called. Joining no dial does nothing.
func (d *dial) join(ctx context.Context, who Asker) (leave func()) {
	if d == nil {
		return func() {}
	}
	ctx, leave = context.WithCancel(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waiters == nil {
		close(d.joined)
	}
	d.waiters = slices.DeleteFunc(d.waiters, func(w *waiter) bool { return w.ctx.Err() != nil })
	d.waiters = append(d.waiters, &waiter{ctx, who})
	if !slices.Contains(d.forRuns, who.Run) {
		d.forRuns = append(d.forRuns, who.Run)
	}
	return leave
}

func (d *dial) runs() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.forRuns)
}

func (d *dial) present() []*waiter {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.waiters), func(w *waiter) bool { return w.ctx.Err() != nil })
}

// ask puts a question once, to the first of those who wait that can answer.
func (d *dial) ask(ctx context.Context, question string, secret bool) (string, error) {
	var asked []*waiter
	for {
		present := d.present()
		i := slices.IndexFunc(present, func(w *waiter) bool { return w.Ask != nil && !slices.Contains(asked, w) })
		if i < 0 {
			return "", ErrCannotAsk
		}
		w := present[i]
		asked = append(asked, w)
		both, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(w.ctx, cancel)
		answer, err := w.Ask(both, question, secret)
		stop()
		cancel()
		if err == nil || ctx.Err() != nil {
			return answer, err
		}
	}
}

func (d *dial) warn(message string) {
	if present := d.present(); len(present) > 0 {
		present[0].warn(message)
	}
}

// connect tries each of hop's addresses until one gets as far as showing a host key. Nothing has
// run by then, so trying again is safe. A refused key or login is final.
func (p *Pool) connect(ctx context.Context, hop *resolver.Hop, creds *credentials, who Asker) (*conn, error) {
	var c *conn
	err := tryAddresses(ctx, hop, func(address string) (err error) {
		c, err = p.loginPaced(ctx, hop, address, creds, who)
		return err
	})
	return c, err
}

func tryAddresses(ctx context.Context, hop *resolver.Hop, try func(address string) error) error {
	var failures []*failure
	for attempt := range hop.Timing.Attempts {
		if attempt > 0 && !sleep(ctx, time.Second) {
			return ctx.Err()
		}
		failures = nil
		for _, address := range hop.Addresses {
			var f *failure
			if err := try(address); !errors.As(err, &f) || f.step != stepConnect || f.jump != "" {
				return err
			}
			failures = append(failures, f)
		}
	}
	first := failures[0]
	for _, f := range failures[1:] {
		first = first.withDetails("also tried " + f.summary)
	}
	if from := hop.From["address"]; from != "" && from != "default" {
		first = first.withDetails("the address is from " + from)
	}
	return first
}

// loginPaced keeps the logins in progress at one server under its MaxStartups. It cannot know the
// number, and others log in too, so after a drop it slows down and tries again.
func (p *Pool) loginPaced(ctx context.Context, hop *resolver.Hop, address string, creds *credentials, who Asker) (*conn, error) {
	server := fmt.Sprint(address, " ", hop.Port, " ", creds.viaID)
	g := p.gates.open(server)
	defer p.gates.done(server)
	var waited time.Duration
	for pause := 40 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := g.enter(ctx); err != nil {
			return nil, err
		}
		c, err := p.login(ctx, hop, address, creds, who)
		var f *failure
		dropped := errors.As(err, &f) && f.dropped && f.jump == ""
		g.leave(dropped)
		if waited += pause; !dropped || waited > hop.Timing.Connect || !sleep(ctx, pause/2+rand.N(pause)) {
			return c, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) (completed bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
