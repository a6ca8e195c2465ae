package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/bridge"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// dispatch runs a module, or Ansible's own in its place where a native one lacks an option or declines the task.
func (a *attempt) dispatch(m *modules.Module, call *modules.Call, args *value.Map) (err error) {
	defer func() { // whatever a host answers, the other hosts go on
		if cause := recover(); cause != nil {
			err = fault.New("internal error in the module %s: %v", m.Name, cause).WithHint("the task may have done a part of its work; please report this")
		}
	}()
	job := call.Job
	err = m.Execute(call, args)
	var declined modules.Declined
	if e, lacks := m.Lacks(args); lacks || errors.As(err, &declined) {
		option, _ := e.Key.(string)
		other, why := a.loader.Instead(m, option)
		if errors.As(why, new(bridge.NeedsAnsible)) {
			return fault.New("%v", err).WithHint("%s", fault.Of(why).Hint)
		} else if other == nil {
			return cmp.Or(why, err)
		}
		if m, call.Job, a.handedOver = other, job, true; a.Verbosity > 1 && !a.secret {
			a.Say(fmt.Sprintf("%s: Ansible's own module runs this: %s", a.host.name, cmp.Or(declined.Reason, "it has the option "+option)))
		}
		err = m.Execute(call, args)
	}
	if err == nil && !call.Check && call.Result.Value("changed") == true && a.changesLogin(m, argspec.Values{Map: args}) {
		return a.Reset(call.Ctx)
	}
	return err
}

// changesLogin reports whether a module may have changed the groups of the user that pinhop logs in as, which only a new login gets.
func (a *attempt) changesLogin(m *modules.Module, args argspec.Values) bool {
	switch m.FullName {
	case "ansible.builtin.group":
		return args.Has("gid") || args.Text("state") == "absent"
	case "ansible.builtin.user":
		route, err := a.target.resolve(a.ctx)
		if err != nil || route.Target == nil {
			return false
		}
		name := args.Text("name") + args.Text("user")
		return name == route.Target.User || route.Container != nil && name == route.Container.User
	}
	return false
}
