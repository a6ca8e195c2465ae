package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

// attempt is a task on one host, for one item of its loop.
type attempt struct {
	*job
	*outcome
	k keywords
	// target is where it runs, once that is known.
	target *target
	// handedOver says that Ansible's module has run in place of the native one.
	handedOver bool
	warnings   []string
}

func (j *job) begin(s *scope) *attempt {
	a := &attempt{job: j, outcome: new(outcome), k: keywords{scope: s}}
	a.secret = a.k.secret()
	return a
}

// apart begins an attempt that is part of no step.
func (s *scope) apart() *attempt {
	return (&job{step: &step{walk: walk{play: s.play}, task: s.task}, host: s.host}).begin(s)
}

// aside returns such an attempt that knows its target.
func (p *play) aside(t *playbook.Task, h *host) *attempt {
	s := p.scope(h, t)
	s.makeUp()
	a := s.apart()
	a.target = a.aim()
	return a
}

// end decides whether a failure counts.
func (a *attempt) end() *outcome {
	own := keywords{scope: a.k.scope} // one that cannot be rendered is not true
	a.ignored = a.status == report.Failed && own.flag("ignore_errors") || a.status == report.Unreachable && own.flag("ignore_unreachable")
	return a.outcome
}

// fail words the msg as Ansible would, if the playbook provides for the failure and so may look into it.
func (a *attempt) fail(err error) {
	if a.outcome.fail(err); a.task.MayFail() {
		if words := jinja.AnsiblesWords(err); words != "" {
			a.result.Put("msg", words)
		}
	}
}

func (a *attempt) skip(unmet any) {
	a.status = report.Skipped
	a.result = value.MapOf("changed", false, "skipped", true, "skip_reason", "Conditional result was False", "false_condition", unmet)
}

func (j *job) attempt(s *scope, loop *value.Map) *outcome {
	a := j.begin(s)
	defer func(made *value.Map) { s.made = made }(s.made) // a delegate adds to it
	holds, unmet, err := s.holds(j.task.Gathered("when")...)
	switch err = cmp.Or(s.err, err); {
	case err != nil:
	case !holds:
		a.skip(unmet)
	case j.task.Kind != playbook.Module:
		err = a.include(loop)
	default:
		err = a.callModule()
	}
	if a.broken = err != nil; a.broken {
		a.fail(err)
	}
	a.register()
	return a.end()
}

// register lets the task's own conditions, and its later items, see its result.
func (a *attempt) register() {
	if name := a.task.Keywords.Value("register"); name != nil {
		a.k.top.Put(name, value.MarkUnsafe(a.result))
	}
}

func (a *attempt) callModule() error {
	k := &a.k
	a.target = a.aim()
	m, args, err := a.arguments()
	if err := cmp.Or(k.problem, err); err != nil {
		return err
	}
	own := a.task.Keywords
	until, _ := own.Get("until")
	hasUntil := len(value.AsList(until.Value)) > 0
	retries := 0
	if hasUntil {
		retries = 3
	}
	retries = k.number("retries", retries)
	delay, given := k.of(own, "delay").Value.(float64)
	if !given {
		delay = 5
	}
	if !m.Local || retries > 0 {
		defer a.track(a)()
	}

	for n := 1; ; n++ {
		if err := a.execute(m, args); err != nil || a.status == report.Unreachable {
			return err
		}
		if retries > 0 {
			a.result.Put("attempts", int64(n))
		}
		if a.judge(); retries <= 0 || a.result.Value("timedout") != nil {
			break
		}
		done := a.status != report.Failed
		if hasUntil {
			if done, _, err = k.holds(until); err != nil {
				return err
			}
		}
		if done {
			break
		} else if n > retries {
			if a.result.Value("failed_when_result") != false { // which has the last word on the host
				a.status = report.Failed
			}
			a.result.Update(value.MapOf("attempts", int64(retries), "failed", true))
			break
		}
		retry := a.event(a.job, report.Retry)
		retry.Text, retry.RetriesLeft = cmp.Or(k.title(a.task), a.task.Action), retries+1-n
		if a.secret { // the name may now have the item in it
			retry.Text = a.shown.Name
		}
		a.tell(retry)
		if err := sleep(a.ctx, time.Duration(delay*float64(time.Second))); err != nil {
			return err
		}
	}
	if a.status == report.Changed || a.status == report.OK && a.task.Keywords.Value("loop") != nil { // a loop notifies for all items or none
		a.notify = value.Strs(flattened(k.value("notify")))
	}
	return k.problem
}

func (a *attempt) newCall() *modules.Call {
	k := &a.k
	return &modules.Call{
		Ctx: a.ctx, Check: k.flag("check_mode"), Diff: k.flag("diff"), NoLog: a.secret, Bridged: a.bridge.Installed(), Verbosity: a.Verbosity, Name: a.host.name, Title: a.task.Name(),
		Controller: k.controller(), Env: k.env, Vars: k.scope, At: a.task.At, Written: a.task.Args, Run: a, Job: modules.Job{Limit: k.seconds("async", 0), Poll: k.seconds("poll", 15)},
		Way: way{a.target}, Series: a.series,
	}
}

// execute runs the module once. It returns an error only if the module could not be started.
func (a *attempt) execute(m *modules.Module, args *value.Map) (err error) {
	k := &a.k
	call, limit := a.newCall(), k.seconds("timeout", 0)
	if !m.Local {
		if call.Host, call.Job.Dir, err = a.target.shell(); err != nil {
			return err
		}
		defer call.Host.Release()
	}
	if k.problem != nil {
		return k.problem
	}
	overdue := fault.New("Task failed: Timed out after %.0f second(s).", limit.Seconds())
	if limit > 0 {
		var cancel context.CancelFunc
		call.Ctx, cancel = context.WithTimeoutCause(a.ctx, limit, overdue)
		defer cancel()
	}

	err = a.dispatch(m, call, args)
	a.result, a.verbose, a.diff, a.learned, a.stats = call.Result, call.Verbose, call.Diff, nil, nil
	switch {
	case errors.Is(context.Cause(call.Ctx), overdue) && err != nil:
		a.result = value.MapOf("changed", false, "timedout", value.MapOf("period", int64(limit.Seconds())))
		a.fail(overdue)
	case err != nil && fault.IsUnreachable(err):
		a.result = nil
		a.fail(err)
		return nil
	case err != nil:
		a.fail(err)
	}
	if !m.Local {
		if err := modules.AddLines(a.result); err != nil {
			a.fail(err)
		}
	}
	if a.warnings != nil && !m.Local {
		a.result.Put("warnings", value.ListOf(a.warnings))
	}
	if a.warnings = nil; a.result.Value("failed") == nil {
		a.result.Put("failed", false)
	}
	a.keep(m, call, args)
	return nil
}

// keep notes what a module has set. The task's conditions and later items see it at once, and others if the task succeeds.
func (a *attempt) keep(m *modules.Module, call *modules.Call, args *value.Map) {
	if call.Stats != nil && a.secret { // they would come out in the recap
		a.run.Warn(fmt.Sprint(a.task.At, ": the stats of a task with no_log are not kept"))
	} else if call.Stats != nil {
		a.stats = []*value.Map{call.Stats}
	}
	if call.Facts == nil && call.Variables == nil {
		return
	}
	l := learned{facts: value.MarkUnsafe(call.Facts.Clone()).(*value.Map), set: call.Variables}
	if call.Facts != nil && (m.Name == "setup" || m.Name == "gather_facts") && !a.handedOver {
		l.gathering = &gathering{attempt: a, call: *call, args: args}
	}
	if m.Name == "include_vars" {
		l.included, l.set = l.set, nil
	}
	if a.delegate != "" && a.k.flag("delegate_facts") {
		l.host = a.target.host()
	} else {
		for _, e := range call.Variables.Entries() {
			if _, beaten := a.extra.Get(e.Key); !beaten {
				a.k.top.Set(e)
			}
		}
	}
	a.learned = []learned{l}
}

// judge applies changed_when and failed_when, and sets the status.
func (a *attempt) judge() {
	for _, verdict := range []string{"changed", "failed"} {
		e, _ := a.task.Keywords.Get(verdict + "_when")
		if len(value.AsList(e.Value)) == 0 || a.result.Value("skipped") == true || a.result.Value("timedout") != nil {
			continue
		}
		a.register()
		holds, _, err := a.k.holds(e)
		if err != nil {
			a.result.Update(value.MapOf("failed", true, verdict+"_when_result", modules.Message(err)))
			break
		} else if a.result.Put(verdict, holds); verdict == "failed" {
			a.result.Put("failed_when_result", holds)
		}
	}
	a.register()
	a.status = report.OK
	for _, status := range []report.Status{report.Changed, report.Skipped, report.Failed} {
		if a.result.Value(string(status)) == true {
			a.status = status
		}
	}
}
