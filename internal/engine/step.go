package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
)

// step is one task on the hosts that have reached it.
type step struct {
	walk
	task  *playbook.Task
	shown *report.Task
	// once says that one host runs it, and shared that all get what it registers.
	once, shared bool
}

func (w walk) announce(s *scope) *report.Task {
	t := s.task
	shown := &report.Task{Name: fullName(t, s.title(t)), Action: t.Action, At: t.At, Handler: t.IsHandler}
	w.report(report.Event{Kind: report.TaskStart, Task: shown})
	return shown
}

func (w walk) step(t *playbook.Task, hosts []*host) {
	k := keywords{scope: w.scope(hosts[0], t)}
	s := &step{walk: w, task: t, shared: k.flag("run_once")}
	s.once = s.shared || t.Module != nil && t.Module.Once
	throttle, fatal := k.number("throttle", 0), k.flag("any_errors_fatal")
	if k.problem != nil {
		w.abort(k.problem)
		return
	}
	if w.alone {
		if !s.fitsFreeStrategy(fatal) {
			return
		}
		s.once, s.shared, fatal = false, false, false
	}
	s.shown = w.announce(k.scope)
	if t.Module != nil && t.Module.InTurn {
		throttle = 1
	}
	running := hosts
	if s.once {
		running = hosts[:1]
	}
	outcomes := s.spread(running, throttle)
	if w.ctx.Err() != nil {
		return
	}
	included := s.load(outcomes, running)
	if slices.ContainsFunc(outcomes, func(o *outcome) bool { return o.lost() && (fatal || s.once) }) {
		w.each(w.live(w.batch), w.fail)
	}
	s.checkTolerance()
	for _, inclusion := range included {
		w.list([]*playbook.Task{inclusion.node}, inclusion.hosts)
	}
}

func (s *step) fitsFreeStrategy(fatal bool) bool {
	if m := s.task.Module; m != nil && m.Once {
		s.abort(fault.At(s.task.At, "%s runs once for all hosts, which the strategy %s cannot do", m.Name, s.strategy).
			WithHint("give it a play of its own with the linear strategy"))
		return false
	}
	if s.once {
		s.Warn("Using run_once with the free strategy is not currently supported. This task will still be executed for every host in the inventory list.")
	}
	if fatal {
		s.Warn("Using any_errors_fatal with the free strategy is not supported, as tasks are executed independently on each host")
	}
	return true
}

// spread runs the task on each host, as many at once as forks and throttle allow, and settles each outcome.
func (s *step) spread(hosts []*host, throttle int) []*outcome {
	outcomes := make([]*outcome, len(hosts))
	gates := []chan struct{}{s.slots}
	if throttle > 0 {
		gates = []chan struct{}{s.throttle(throttle), s.slots}
	}
	// What never leaves the controller is over so soon that it is told in the order of the hosts.
	inOrder := s.task.Module == nil || s.task.Module.Local
	turn := make(chan struct{})
	close(turn)
	var running sync.WaitGroup
	for i, h := range hosts {
		for _, gate := range gates {
			gate <- struct{}{}
		}
		previous, mine := turn, make(chan struct{})
		turn = mine
		running.Go(func() {
			defer close(mine)
			j := &job{step: s, host: h, began: time.Now()}
			if inOrder {
				j.turn = previous
			}
			if s.ctx.Err() == nil {
				outcomes[i] = j.perform()
			}
			if j.awaitTurn(); s.ctx.Err() == nil {
				j.settle(outcomes[i])
			}
			for _, gate := range gates {
				<-gate
			}
		})
	}
	running.Wait()
	return outcomes
}

// throttle returns the task's gate, which hosts that walk alone share.
func (s *step) throttle(size int) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if gate := s.throttles[s.task.At]; cap(gate) != size {
		s.throttles[s.task.At] = make(chan struct{}, size)
	}
	return s.throttles[s.task.At]
}

func (s *step) checkTolerance() {
	s.mu.Lock()
	tooMany := !s.broken && float64(s.failures)*100 > s.tolerance*float64(len(s.batch))
	if tooMany {
		s.broken = true
		for _, h := range s.batch {
			h.failed = h.failed || !h.unreachable
		}
	}
	s.mu.Unlock()
	if tooMany {
		s.report(report.Event{Kind: report.NoHostsLeft})
	}
}
