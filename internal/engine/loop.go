package engine

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

func (s *scope) items(terms value.Entry) ([]any, error) {
	if s.task.LoopWith != "" {
		given := value.MapOf("_plugin", s.task.LoopWith)
		given.Set(value.Entry{Key: "_terms", Value: terms.Value, Pos: terms.Pos})
		found, err := s.env.Eval("query(_plugin, *(_terms if _terms is sequence and _terms is not string and _terms is not mapping else [_terms]))",
			terms.Pos, jinja.Over(given, s))
		return value.AsList(found), err
	}
	rendered, err := s.render(terms)
	if text, isText := value.Hash(rendered).(string); isText { // 2.14 takes text that looks like a list for one
		rendered = value.MarkUnsafe(value.ParseLiteral(text))
	}
	items, isList := value.Items(rendered)
	if err == nil && !isList {
		err = fault.At(terms.Pos, "The `loop` value must resolve to a 'list'").WithHint("for a map use `| dict2items`, and for a lookup use query()")
	}
	return items, err
}

func (j *job) loop(s *scope, items []any) *outcome {
	written, _ := j.task.Keywords.Value("loop_control").(*value.Map)
	control := keywords{scope: s}
	name, varsOfItem := control.loopVariables()
	pause, _ := control.of(written, "pause").Value.(float64)
	if control.problem != nil {
		a := j.begin(s)
		a.fail(control.problem)
		return a.end()
	} else if _, inUse, _ := s.Get(value.Str(name)); inUse {
		j.Warn(fault.At(j.task.At, "The loop variable '%s' is already in use", value.Str(name)).WithHint("set another with loop_var under loop_control").Error())
	}

	all := &outcome{looped: true, status: report.Skipped, ignored: true}
	results, changed := new(value.List), false
	j.series.ID = rand.Text()
	for i, item := range items {
		if i > 0 && pause > 0 && sleep(j.ctx, time.Duration(pause*float64(time.Second))) != nil || j.ctx.Err() != nil {
			break
		}
		vars := varsOfItem(items, i)
		s.top.Update(vars)
		j.series.Last = i == len(items)-1
		o := j.attempt(s, vars)
		stop := s.finishItem(o, item, written)
		o.result.Update(vars)
		if j.ctx.Err() == nil && (j.task.Kind == playbook.Module || o.status != report.OK) {
			j.tell(o.event(j, report.Item))
		}
		all.absorb(o)
		if results.Items, changed = append(results.Items, o.result), changed || o.result.Value("changed") == true; stop {
			break
		}
	}

	all.result = value.MapOf("results", results, "skipped", all.status == report.Skipped, "changed", changed, "msg", "All items completed")
	switch all.status {
	case report.Skipped:
		all.result.Put("msg", "All items skipped")
	case report.Failed:
		all.result.Update(value.MapOf("failed", true, "msg", "One or more items failed"))
	case report.Unreachable:
		all.result.Delete("skipped")
		all.result.Put("unreachable", true)
	}
	all.ignored = all.ignored && (all.status == report.Failed || all.status == report.Unreachable)
	return all
}

// loopVariables returns the name of the task's loop variable, and what makes the variables of one item.
func (k *keywords) loopVariables() (name any, of func(items []any, i int) *value.Map) {
	written, _ := k.task.Keywords.Value("loop_control").(*value.Map)
	name, index := cmp.Or(k.of(written, "loop_var").Value, "item"), k.of(written, "index_var").Value
	extended, withAll := k.of(written, "extended").Value == true, k.of(written, "extended_allitems").Value != false
	return name, func(items []any, i int) *value.Map {
		vars := value.MapOf(name, items[i], "ansible_loop_var", name)
		if index != nil {
			vars.Update(value.MapOf(index, int64(i), "ansible_index_var", index))
		}
		if extended {
			vars.Put("ansible_loop", position(items, i, withAll))
		}
		return vars
	}
}

// finishItem gives an item its label, and reports whether the loop is to stop.
func (s *scope) finishItem(o *outcome, item any, control *value.Map) (stop bool) {
	var err error
	o.label, o.hasLabel = item, true
	if label, ok := control.Get("label"); ok {
		if o.label, err = s.render(label); err != nil {
			o.label = item
		}
	}
	if e, ok := control.Get("break_when"); ok && err == nil && len(value.AsList(e.Value)) > 0 {
		stop, _, err = s.holds(e)
	}
	if err != nil && o.status != report.Skipped {
		o.fail(err)
	}
	for i := range o.includes {
		if o.includes[i].label, o.includes[i].hasLabel = o.label, true; o.secret {
			o.includes[i].label = censored
		}
	}
	return stop
}

// absorb adds an item's outcome to that of its loop, whose status is the gravest.
func (o *outcome) absorb(item *outcome) {
	gravity := []report.Status{report.Skipped, report.OK, report.Changed, report.Failed, report.Unreachable}
	if slices.Index(gravity, item.status) > slices.Index(gravity, o.status) {
		o.status = item.status
	}
	o.ignored, o.secret = o.ignored && !item.lost(), o.secret || item.secret
	o.broken = o.broken || item.broken
	o.learned, o.stats, o.includes = append(o.learned, item.learned...), append(o.stats, item.stats...), append(o.includes, item.includes...)
	o.notify = append(o.notify, item.notify...)
}

// position is the variable ansible_loop.
func position(items []any, i int, withAll bool) *value.Map {
	n := len(items)
	at := value.MapOf("index", int64(i+1), "index0", int64(i), "first", i == 0, "last", i == n-1, "length", int64(n), "revindex", int64(n-i), "revindex0", int64(n-i-1))
	if withAll {
		at.Put("allitems", &value.List{Items: items})
	}
	if i < n-1 {
		at.Put("nextitem", items[i+1])
	}
	if i > 0 {
		at.Put("previtem", items[i-1])
	}
	return at
}
