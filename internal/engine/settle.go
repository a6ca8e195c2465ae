package engine

import (
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// settle applies an outcome to its host, and tells of it.
func (j *job) settle(o *outcome) {
	s, h, good := j.step, j.host, o.status == report.OK || o.status == report.Changed
	receivers := []*host{h}
	if s.shared {
		receivers = s.among(s.batch, func(h *host) bool { return !h.unreachable })
	}
	mine := new(value.Map)
	if e, ok := s.task.Keywords.Get("register"); ok && e.Value != nil {
		mine.Set(value.Entry{Key: e.Value, Value: value.MarkUnsafe(o.result), Pos: e.Pos})
	}
	if o.status == report.Failed && !o.ignored && s.rescued {
		mine.Update(value.MarkUnsafe(value.MapOf("ansible_failed_result", o.result, "ansible_failed_task", j.description())).(*value.Map))
	}
	for _, l := range o.learned {
		if good && l.host != nil {
			s.learn(l)
		}
	}
	for _, receiver := range receivers {
		for _, l := range o.learned {
			if good && l.host == nil {
				l.host = receiver
				s.learn(l)
			}
		}
		s.learn(learned{host: receiver, set: mine})
	}
	if good {
		s.addStats(o.stats, receivers)
	}
	if o.status == report.Changed && !s.notify(h, o, s.task) {
		return
	}
	s.each([]*host{h}, func(h *host) { s.count(h, o) })
	if !good || s.task.Kind == playbook.Module {
		j.tell(o.event(j, report.Result))
	}
}

// count keeps a host's line of the recap, and its state. The play's mutex is held.
func (s *step) count(h *host, o *outcome) {
	if role := s.task.Role; role != nil && o.status != report.Skipped && o.status != report.Unreachable {
		h.begun[role.Key] = true
	}
	switch c := &h.counts; {
	case o.status == report.Skipped:
		c.Skipped++
	case !o.lost() && (s.task.Kind == playbook.Module || o.ignored):
		if c.OK++; o.ignored {
			c.Ignored++
		}
		if o.result.Value("changed") == true && o.status != report.Unreachable {
			c.Changed++
		}
	case !o.lost(): // an include counts once it is loaded
	case o.status == report.Unreachable:
		c.Unreachable++
		h.unreachable = true
		clear(s.lists)
	case s.rescued:
		c.Rescued++
		s.fail(h)
	default:
		c.Failed++
		s.fail(h)
	}
}

// description is ansible_failed_task.
func (j *job) description() *value.Map {
	t := j.task
	described := t.Keywords.Clone()
	tags, _ := j.tags(t) // an error has ended the run before
	described.Update(value.MapOf("name", j.scope(j.host, t).title(t), "action", t.Action, "args", t.Args.Clone(), "tags", value.ListOf(tags)))
	return described
}
