package engine

import (
	"cmp"
	"slices"

	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// inclusion is what a dynamic include names for one item of its loop, and the hosts for which it does.
type inclusion struct {
	target   playbook.Target
	loop     *value.Map
	label    any
	hasLabel bool
	secret   bool

	hosts []*host
	node  *playbook.Task
}

// include finds out what the task names. It is loaded once all hosts have.
func (a *attempt) include(loop *value.Map) error {
	args, written := new(value.Map), a.task.Args.Clone()
	written.Delete("apply")
	if err := cmp.Or(a.k.problem, a.k.renderInto(args, written, "")); err != nil {
		return err
	}
	target, err := a.task.Target(args)
	if err != nil {
		return err
	}
	a.status, a.includes = report.OK, []inclusion{{target: target, loop: loop, secret: a.secret}}
	if a.result = new(value.Map); loop == nil {
		a.result.Put("changed", false)
	}
	if target.File != "" {
		a.result.Put("include", cmp.Or(args.Value("file"), args.Value(modules.FreeForm)))
		args = new(value.Map)
	}
	a.result.Put("include_args", args)
	return nil
}

// load loads what the hosts have named. Hosts that name the same, with the same item, run it together.
func (s *step) load(outcomes []*outcome, hosts []*host) (loaded []*inclusion) {
	type key struct {
		target playbook.Target
		loop   string
		nth    int // of a host's equal items
	}
	var all []*inclusion
	known := map[key]*inclusion{}
	for i, o := range outcomes {
		for _, named := range o.includes {
			if o.lost() {
				break
			}
			k := key{named.target, value.Repr(named.loop), 0}
			for known[k] != nil && known[k].hosts[len(known[k].hosts)-1] == hosts[i] {
				k.nth++
			}
			if known[k] == nil {
				known[k], all = &named, append(all, &named)
			}
			known[k].hosts = append(known[k].hosts, hosts[i])
		}
	}
	for _, in := range all {
		node, offer, err := s.loader.Include(s.task, in.target, in.loop)
		if err != nil {
			s.refuse(in, err, outcomes, hosts)
			continue
		}
		s.accept(offer)
		event := report.Event{Kind: report.Included, Task: s.shown, Text: cmp.Or(in.target.File, in.target.Role), Label: in.label, HasLabel: in.hasLabel}
		s.each(in.hosts, func(h *host) {
			h.counts.OK++
			event.Hosts = append(event.Hosts, h.name)
		})
		s.report(event)
		in.node, loaded = node, append(loaded, in)
	}
	return loaded
}

// refuse fails the hosts of what could not be loaded, whatever ignore_errors says.
func (s *step) refuse(in *inclusion, err error, outcomes []*outcome, hosts []*host) {
	for i, h := range hosts {
		if slices.Contains(in.hosts, h) && !outcomes[i].lost() {
			outcomes[i] = (&outcome{secret: in.secret}).fail(err)
			outcomes[i].result.Put("reason", outcomes[i].result.Value("msg"))
			(&job{step: s, host: h}).settle(outcomes[i])
		}
	}
}
