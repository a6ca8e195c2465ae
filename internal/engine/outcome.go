package engine

import (
	"slices"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/report"
	"github.com/pinhop/pinhop/internal/value"
)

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
