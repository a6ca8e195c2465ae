package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/proxy"
)

// tally counts what the ledger has of a run, for the line that ends it.
type tally struct {
	begun bool

	mu                      sync.Mutex
	hosts                   map[string]bool
	tasks, logins, refusals int
}

func (t *tally) add(logins int, refused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.logins += logins; refused {
		t.refusals++
	}
}

// count is proxy.Task.Tally. A task counts once for each of the play's hosts, however many sessions it has.
func (j *job) count(one proxy.Tally) {
	t, host := &j.tally, one.Host
	t.add(one.Logins, one.Refused)
	t.mu.Lock()
	defer t.mu.Unlock()
	if host == "" {
		return
	} else if t.hosts == nil {
		t.hosts = map[string]bool{}
	}
	if t.hosts[host] = true; !j.counted {
		j.counted = true
		t.tasks++
	}
}

// writtenName is unrendered, since a variable may hold a secret.
func (j *job) writtenName() string { return fullName(j.task, cmp.Or(j.task.Name(), j.task.Action)) }

// recordRefusal enters what never gets as far as the daemon.
func (t *target) recordRefusal(ctx context.Context, why error) {
	if ctx.Err() == nil && t.tally.begun {
		t.record(&ledger.Entry{Kind: "task", Task: t.writtenName(), Source: t.task.At.String(), Name: t.name, DelegatedBy: t.delegatedBy}, why)
	}
}

func (r *run) record(e *ledger.Entry, why error) {
	e.Door, e.Run, e.End = "api", ledger.RunName(r.id), ledger.Refusal(why, config.Guards())
	if err := ledger.In(r.cfg.Caller.StateDir()).Add(e); err != nil {
		r.Warn(err.Error())
	}
	r.tally.add(0, true)
}

func (r *run) sumUp() {
	t := &r.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.begun {
		fmt.Fprintf(r.Stderr, "pinhop: run %s: %s on %s, %s, %s\n", ledger.RunName(r.id),
			words.Count(t.tasks, "task"), words.Count(len(t.hosts), "host"), words.Count(t.logins, "login"), words.Count(t.refusals, "refusal"))
	}
}
