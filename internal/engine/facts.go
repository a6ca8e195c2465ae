package engine

import (
	"errors"
	"strings"
	"sync"

	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/facts"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// gathering is a run of the native setup. Ansible's own runs in the same way, once, if a fact that only it has is read.
// For facts from the cache there is no attempt.
type gathering struct {
	attempt *attempt
	call    modules.Call
	args    *value.Map

	once sync.Once
	err  error
}

// needFact makes sure that a fact, named without ansible_, does not look undefined where Ansible would have had it.
func (s *scope) needFact(name string) error {
	if s.foresight != nil {
		return jinja.NotYet("the fact " + name)
	} else if !facts.Ungathered(name) {
		return nil
	}
	err := s.completeFacts()
	if errors.As(err, new(bridge.NeedsAnsible)) {
		return fault.New("pinhop does not gather the fact %q by itself, and Ansible is not installed", name).WithHint("%s", fault.Of(err).Hint)
	} else if err != nil {
		return fault.New("cannot gather the fact %q of %q: %s", name, s.host.name, fault.FirstLine(err)).WithHint("%s", fault.Of(err).Hint)
	}
	return nil
}

func (s *scope) completeFacts() error {
	h := s.host
	h.mu.RLock()
	g := h.gathering
	h.mu.RUnlock()
	// Such a task must not wait for itself, if its environment or its connection reads a fact.
	if g == nil || s.task != nil && s.task.Module != nil && (s.task.Module.Name == "setup" || s.task.Module.Name == "gather_facts") {
		return nil
	}
	g.once.Do(func() {
		var all *value.Map
		all, g.err = g.again(s.current.Load(), h)
		more := new(value.Map)
		for _, e := range all.Entries() {
			if facts.Ungathered(strings.TrimPrefix(e.Name(), "ansible_")) {
				more.Put(e.Key, value.MarkUnsafe(e.Value))
			}
		}
		s.learn(learned{host: h, facts: more})
	})
	return g.err
}

func (g *gathering) again(p *play, h *host) (_ *value.Map, err error) {
	setup, _, err := p.bridge.Module("ansible.builtin.setup", nil)
	if err != nil {
		return nil, err
	}
	if g.attempt == nil {
		g.attempt = p.aside(p.Gather, h)
		g.call = *g.attempt.newCall()
	}
	call, args := g.call, g.args.Clone()
	args.Delete("parallel")
	if call.Host, _, err = g.attempt.target.shell(); err != nil {
		return nil, err
	}
	defer call.Host.Release()
	call.Ctx, call.Job = p.ctx, modules.Job{}
	if err := setup.Execute(&call, args); err != nil {
		return nil, err
	} else if call.Result.Value("failed") == true {
		return nil, errors.New(value.Str(call.Result.Value("msg")))
	}
	return call.Facts, nil
}

// factsOf is the variable ansible_facts, in which names have no ansible_, but for ansible_local.
type factsOf struct{ *scope }

func (f factsOf) Get(name string) (value.Entry, bool, error) {
	if err := f.needFact(name); err != nil {
		return value.Entry{}, false, err
	}
	f.host.mu.RLock()
	e, ok := f.host.facts.Get("ansible_" + name)
	if !ok && (!strings.HasPrefix(name, "ansible_") || name == "ansible_local") {
		e, ok = f.host.facts.Get(name)
	}
	f.host.mu.RUnlock()
	return e, ok && name != "local", nil
}

func (f factsOf) Names() (names []string, _ error) {
	if f.foresight != nil {
		return nil, jinja.NotYet("the facts")
	} else if f.task != nil && f.bridge.Installed() { // not in hostvars, which templates go through for whole fleets
		_ = f.completeFacts() // on a host without Python, there are only these
	}
	f.host.mu.RLock()
	defer f.host.mu.RUnlock()
	for _, e := range f.host.facts.Entries() {
		if name := e.Name(); name == "ansible_local" {
			names = append(names, name)
		} else {
			names = append(names, strings.TrimPrefix(name, "ansible_"))
		}
	}
	return names, nil
}
