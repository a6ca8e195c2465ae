package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// job is one task on one host.
type job struct {
	*step
	host  *host
	began time.Time
	// Until turn is closed, if there is one, events are held.
	turn <-chan struct{}
	held []report.Event
	// counted is guarded by the mutex of the run's tally.
	counted bool
}

func (j *job) tell(events ...report.Event) {
	j.held = append(j.held, events...)
	if j.turn != nil {
		select {
		case <-j.turn:
		default:
			return
		}
	}
	j.report(j.held...)
	j.held = nil
}

func (j *job) awaitTurn() {
	if j.turn != nil {
		<-j.turn
	}
	j.tell()
}

// outcome is how a job ended, or one item of its loop.
type outcome struct {
	status report.Status
	result *value.Map
	// ignored says that a failure does not count, and secret is no_log.
	ignored, secret, looped, verbose, diff bool
	// broken says that the task itself is at fault, not its module. A loop then ends with a line of its own.
	broken bool
	// explanation is an error of several lines, which is hard to read within a result.
	explanation       string
	delegate, address string
	label             any
	hasLabel          bool

	learned  []learned // without a host where it is the play's
	stats    []*value.Map
	notify   []string
	includes []inclusion
}

func (o *outcome) lost() bool {
	return (o.status == report.Failed || o.status == report.Unreachable) && !o.ignored
}

func (o *outcome) fail(err error) *outcome {
	if o.result == nil {
		o.result = value.MapOf("changed", false)
	}
	explained := fault.Of(err)
	if o.status = report.Failed; explained.Unreachable {
		o.status = report.Unreachable
	}
	if explained.Hint != "" || explained.Details != nil {
		o.explanation = explained.Error()
	}
	o.result.Update(value.MapOf(string(o.status), true, "msg", modules.Message(err)))
	return o
}

func (o *outcome) event(j *job, kind report.Kind) report.Event {
	e := report.Event{
		Kind: kind, Task: j.shown, Host: j.host.name, Delegate: o.delegate, Address: o.address, Status: o.status, Result: o.result,
		Label: o.label, HasLabel: o.hasLabel, Looped: o.looped, Ignored: o.ignored, Verbose: o.verbose, Diff: o.diff,
		Quiet: j.task.Module != nil && slices.Contains([]string{"setup", "gather_facts"}, j.task.Module.Name),
	}
	if o.looped && o.broken && o.status == report.Failed {
		e.Looped, e.Result = false, value.MapOf("changed", o.result.Value("changed"), "msg", o.result.Value("msg"))
	}
	if o.secret {
		e.Result = value.MapOf("censored", "the output has been hidden due to the fact that 'no_log: true' was specified for this result")
		for _, key := range []string{"changed", "attempts", "retries"} {
			if v := o.result.Value(key); v != nil {
				e.Result.Put(key, v)
			}
		}
		e.Label, e.Verbose, e.Quiet, e.Diff, e.Delegate, e.Address = censored, false, false, false, j.shownDelegate(o), ""
	} else if o.lost() {
		e.Text = o.explanation
	}
	return e
}

// shownDelegate hides a delegate that may be a secret item.
func (j *job) shownDelegate(o *outcome) string {
	if o.secret && j.task.Keywords.Value("loop") != nil {
		return ""
	}
	return o.delegate
}

const censored = "(censored due to no_log)"

func (j *job) perform() *outcome {
	s := j.scope(j.host, j.task)
	s.makeUp()
	terms, looped := j.task.Keywords.Get("loop")
	if !looped || terms.Value == nil {
		return j.attempt(s, nil)
	}
	items, err := s.items(terms)
	if err == nil && len(items) > 0 {
		return j.loop(s, items)
	}
	a := j.begin(s)
	if err == nil {
		a.status, a.result = report.Skipped, value.MapOf("changed", false, "skipped", true, "skipped_reason", "No items in the list", "results", new(value.List))
		a.looped = true
	} else if holds, unmet, other := s.holds(j.task.Gathered("when")...); !holds && other == nil && jinja.IsUndefined(err) {
		a.skip(unmet) // a condition may be there to guard the loop
	} else {
		a.fail(err)
	}
	return a.end()
}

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
	for i, item := range items {
		if i > 0 && pause > 0 && sleep(j.ctx, time.Duration(pause*float64(time.Second))) != nil || j.ctx.Err() != nil {
			break
		}
		vars := varsOfItem(items, i)
		s.top.Update(vars)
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
		o.includes[i].label, o.includes[i].hasLabel = map[bool]any{false: o.label, true: censored}[o.secret], true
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
