package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pinhop/pinhop/internal/finding"
	"github.com/pinhop/pinhop/internal/inventory"
	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/rules"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/proxy"
)

// judging is what a run remembers of the inventory rules.
type judging struct {
	memory rules.Memory
	passed sync.Map // from a host's name to the edition of the directory in which it passed those that need no login
}

// asker is as rules.Trial.Ask.
type asker = func(host, command string) (string, error)

// written is the rules.Inventory of a run.
type written struct{ *run }

func (w written) Variable(host, name string) (value.Entry, bool, error) {
	if slices.Contains(inventory.MagicNames(), name) {
		v := w.hosts.magic(host, name)
		return value.Entry{Key: name, Value: v}, v != nil, nil
	}
	layers, err := w.hosts.listed(host)
	layers = slices.DeleteFunc(slices.Clone(layers), func(l layer) bool { return l.lent })
	e, set := w.strongest(append(layers, layer{vars: w.writtenExtra}), name)
	return e, set, err
}

func (w written) Select(pattern string) ([]string, error) {
	hosts, _, err := w.hosts.match(pattern)
	return hosts, err
}

// judge adds what the rules find in some hosts to findings.
func (r *run) judge(hosts []*host, ask asker, findings *finding.List) error {
	r.hosts.mu.Lock()
	edition, dir := r.hosts.edition, r.hosts.dir.Path
	r.hosts.mu.Unlock()
	var names []string
	for _, h := range hosts {
		if passed, _ := r.judging.passed.Swap(h.name, edition); passed != edition || ask != nil {
			names = append(names, h.name)
		}
	}
	files := r.files
	files.Path = []string{dir}
	unasked, err := r.rules.Judge(rules.Trial{Inventory: written{r}, Env: files.Env(), Dir: r.cfg.Caller.Dir, Memory: &r.judging.memory, Ask: ask}, names, findings)
	slices.Sort(unasked)
	for _, name := range names {
		_, waits := slices.BinarySearch(unasked, name)
		r.hosts.host(name).cleared.Store(!waits && err == nil && len(findings.Of(finding.Error)) == 0)
	}
	return err
}

// holdRules tells of the warnings for some hosts, and returns the errors.
func (r *run) holdRules(hosts []*host, ask asker) error {
	if r.rules == nil {
		return nil
	}
	var findings finding.List
	return r.verdict(r.judge(hosts, ask, &findings), &findings)
}

func (r *run) verdict(err error, findings *finding.List) error {
	for _, f := range findings.Of(finding.Warning) {
		r.Warn(f.Fault(finding.Some).Error())
	}
	if err = cmp.Or(err, findings.Err()); err != nil {
		r.record(&ledger.Entry{Kind: "rules"}, err)
	}
	return err
}

// holdRulesAhead holds the hosts of every play to the rules, and the delegates that can be foreseen.
func (r *run) holdRulesAhead(books []*playbook.Playbook) error {
	if r.rules == nil {
		return nil
	}
	ways := map[string]*Visit{}
	f := &foresight{run: r}
	f.resolves = func(host string) bool { return r.rules.AsksHosts() && ways[host] == nil }
	f.see = func(v *Visit) {
		if v.Route != nil && v.Route.Target != nil && !v.record.incomplete {
			ways[v.Route.Name] = cmp.Or(ways[v.Route.Name], v)
		}
	}
	f.walk(books)
	r.hosts.forget()
	var findings finding.List
	err := f.judge(func(host, command string) (string, error) {
		if ways[host] == nil {
			return "", rules.ErrLater
		}
		answer, err := ways[host].Run(command)
		return answer.Output, err
	}, &findings)
	return r.verdict(err, &findings)
}

// judge holds the hosts that a walk has met to the rules, each with the variables beside its play.
func (f *foresight) judge(ask asker, findings *finding.List) error {
	for _, place := range f.places {
		var hosts []*host
		for _, name := range place.hosts {
			hosts = append(hosts, f.hosts.host(name))
		}
		if err := f.hosts.enter(place.dir); err != nil {
			return err
		} else if err := f.run.judge(hosts, ask, findings); err != nil {
			return err
		}
	}
	return nil
}

// clear holds the rules on a host that could not be foreseen, or asked, before anything is sent to it.
func (t *target) clear(ctx context.Context) error {
	if t.rules == nil {
		return nil
	}
	return t.clearBy(ctx, t.forDaemon())
}

func (t *target) clearBy(ctx context.Context, task proxy.Task) error {
	h := t.host()
	if t.rules == nil || h.cleared.Load() || !t.hosts.has(h.name) {
		return nil
	}
	h.clearing.Lock()
	defer h.clearing.Unlock()
	if h.cleared.Load() {
		return nil
	}
	_, isOverridden := task.Inventory.(overridden)
	overSSH := isOverridden || t.overSSH()
	var asking sync.Mutex // for a target is not safe for concurrent use
	var trouble error
	err := t.holdRules([]*host{h}, func(_, command string) (_ string, err error) {
		var answer Answer
		asking.Lock()
		defer asking.Unlock()
		if overSSH && trouble == nil {
			answer, trouble = t.probe(ctx, task, command)
		}
		if !overSSH || trouble != nil { // the task will say so
			err = rules.ErrLater
		}
		return answer.Output, err
	})
	if err != nil {
		t.abort(err)
	}
	return cmp.Or(err, trouble)
}

// probe runs a command of pinhop's own by the way of some task.
func (r *run) probe(ctx context.Context, task proxy.Task, command string) (Answer, error) {
	var hostKey atomic.Value
	title := "inventory rules"
	if r.inspected {
		title = "pinhop check"
	}
	task.Title, task.Source = title, ""
	task.Tally = func(t proxy.Tally) {
		r.tally.add(t.Logins, t.Refused)
		hostKey.Store(t.HostKey)
	}
	p, err := r.client.Borrow(ctx, task, "", command, false)
	if err != nil {
		return Answer{}, err
	}
	defer p.Close()
	defer context.AfterFunc(ctx, func() { p.Close() })()
	const enough = 1 << 20
	var output []byte
	for len(output) < enough {
		data, isStderr, err := p.Receive()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Answer{}, err
		}
		if !isStderr {
			output = append(output, data...)
		}
	}
	key, _ := hostKey.Load().(string)
	return Answer{string(output), key}, nil
}
