package engine

import (
	"slices"

	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// maxErrands bounds the tasks that are looked at for each batch.
const maxErrands = 16

// errands is what a play's text says of where it goes, up to the first task that may change that.
type errands struct {
	play *play
	// list has each delegated task, and the first that is certain to run on the play's own hosts.
	list []errand
	// whole says that no task of the play may change where others go.
	whole                       bool
	hasOwn, notified, isHandled bool
}

type errand struct {
	*playbook.Task
	certain bool
}

func errandsOf(p *play) *errands {
	e := &errands{play: p}
	k := keywords{scope: p.scope(nil, p.Root)}
	asked := k.value("gather_facts")
	e.whole = k.problem == nil
	if asked == true || asked == nil && p.gathering != "explicit" {
		e.whole = e.whole && e.add(p.Gather, p.gathering != "smart")
	}
	for _, section := range p.Sections {
		e.whole = e.whole && e.walk(section, true) && e.flush()
	}
	return e
}

// walk, flush and add report whether what follows can still be told.
func (e *errands) walk(tasks []*playbook.Task, certain bool) bool {
	for _, t := range tasks {
		if t.Kind > playbook.RoleBody && !e.add(t, certain) || !e.walk(t.Block, certain) || !e.walk(t.Rescue, false) || !e.walk(t.Always, certain) {
			return false
		}
	}
	return true
}

func (e *errands) flush() bool {
	if !e.notified || e.isHandled {
		return true
	}
	e.isHandled = true
	return e.walk(slices.Concat(e.play.Handlers...), false)
}

func (e *errands) add(t *playbook.Task, certain bool) bool {
	p, m := e.play, t.Module
	has := func(keyword string) bool { return len(t.Gathered(keyword)) > 0 }
	if tags, err := p.tags(t); err != nil {
		return false
	} else if !t.IsHandler && (!p.wanted(tags) || p.before[t]) {
		return true
	}
	if name := t.Keywords.Value("register"); name != nil {
		p.unsettled[value.Str(name)] = true
	}
	e.notified = e.notified || has("notify")
	switch {
	case t.Kind == playbook.Meta:
		return value.Str(t.Args.Value(modules.FreeForm)) == "flush_handlers" && e.flush()
	case t.Kind != playbook.Module || m == nil:
		return false
	case m.Local:
		return slices.Contains([]string{"assert", "debug", "fail", "set_stats", "validate_argument_spec"}, m.Name)
	case slices.Contains([]string{"reboot", "wait_for", "wait_for_connection"}, m.Name), routeDecider(t) != nil:
		return false
	}
	control, _ := t.Keywords.Value("loop_control").(*value.Map)
	// A module that is not native may be an action that never leaves the controller.
	certain = certain && !has("when") && !has("check_mode") && control.Value("break_when") == nil && !m.Foreign && m.Name != "synchronize"
	if !has("delegate_to") {
		if !certain || e.hasOwn {
			return true
		}
		e.hasOwn = !has("loop") && !has("run_once")
	}
	if len(e.list) == maxErrands {
		return false
	}
	e.list = append(e.list, errand{t, certain})
	return true
}
