package bridge

import (
	"cmp"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

var actionsFolder = lazyregexp.New(`^/.*/ansible-tmp-[\d.-]+/`)

// act runs an action plugin, and is its connection.
func (b *Bridge) act(c *modules.Call, f *found, collections []string) error {
	request, err := describe(c, f, collections)
	if err != nil {
		return err
	}
	variables := aboutVariables(c.Vars, c.Env)
	var staged string
	var lost error // kept as it was, with its hint
	answer, err := b.converse(c.Ctx, "action", request, func(topic string, details argspec.Values) (v any, err error) {
		switch topic {
		case "module":
			v, err = b.moduleFor(c, f, details, collections)
		case "run":
			v, err = runLine(c, details)
		case "put":
			staged = cmp.Or(actionsFolder().FindString(details.Text("remote")), staged)
			err = put(c, details.Text("local"), details.Text("remote"))
		case "fetch":
			err = fetch(c, details.Text("remote"), details.Text("local"))
		case "reset":
			err = c.Run.Reset(c.Ctx)
		case "warn":
			c.Run.Warn(details.Text("text"))
		case "say":
			if !c.NoLog {
				c.Run.Say(details.Text("text"))
			}
		default:
			return variables(topic, details)
		}
		if fault.IsUnreachable(err) {
			lost = err
		}
		return v, err
	})
	if c.Ctx.Err() != nil && staged != "" { // the plugin was killed before it could
		c.Discard(staged)
	}
	result, isMap := answer.(*value.Map)
	if fault.IsUnreachable(err) {
		return cmp.Or(lost, err)
	} else if err != nil || !isMap {
		return cmp.Or[error](err, fault.New("the action plugin of %s has returned no result", f.name))
	}
	c.Verbose = result.Value("_ansible_verbose_always") == true
	if c.Adopt(result); result.Value("add_host") != nil || result.Value("add_group") != nil {
		return fault.New("the action plugin of %s asks to change the inventory, which under pinhop play only add_host and group_by can", f.name)
	}
	return nil
}

// describe returns what the helper makes a task and its PlayContext of.
func describe(c *modules.Call, f *found, collections []string) (*value.Map, error) {
	remoteTmp, err := temporaryFolder(c)
	context, shellOptions := value.MapOf("check_mode", c.Check, "diff", c.Diff, "no_log", c.NoLog, "executable", c.Host.Executable), new(value.Map)
	if remoteTmp != "" {
		shellOptions.Put("ansible_remote_tmp", remoteTmp)
	}
	for field, variable := range map[string]string{"connection": "ansible_connection", "remote_user": "ansible_user", "remote_addr": "ansible_host", "port": "ansible_port"} {
		text, settingErr := c.Run.Setting(variable)
		if err = cmp.Or(err, settingErr); text != "" {
			context.Put(field, text)
		}
	}
	task := value.MapOf("action", f.name, "name", c.Title, "args", c.Others, "check_mode", c.Check, "diff", c.Diff, "no_log", c.NoLog,
		"environment", value.Tuple{environment(c.Host.Env)}, "async_val", int64(c.Job.Limit.Seconds()), "poll", int64(c.Job.Poll.Seconds()),
		"collections", value.ListOf(collections), "module_defaults", new(value.List), "become", c.Host.Become != nil)
	if delegate := c.Run.Delegate(); delegate != "" {
		task.Put("delegate_to", delegate)
	}
	if become := c.Host.Become; become != nil { // the whole connection is that user's, its temporary files too
		context.Update(value.MapOf("remote_user", become.User, "become_user", become.User))
		task.Put("become_user", become.User)
	}
	request := value.MapOf("name", f.action, "full_name", cmp.Or(f.fullName, f.action), "task", task, "context", context, "shell", shellOptions,
		"search_path", value.ListOf(c.Controller.Path), "playbook_dir", c.Controller.PlaybookDir(), "source", c.At.String(), "verbosity", int64(c.Verbosity))
	if name, inRole, _ := c.Vars.Get("role_name"); inRole { // that cannot fail
		request.Put("role", value.MapOf("name", value.Str(name.Value), "path", c.Controller.Path[0]))
	}
	return request, err
}

func (b *Bridge) moduleFor(c *modules.Call, by *found, details argspec.Values, collections []string) (any, error) {
	f, err := b.find(details.Text("name"), collections)
	args := new(value.Map)
	if err == nil && (by.fullName == "ansible.builtin.package" || by.fullName == "ansible.builtin.service") {
		args, err = c.Run.Defaults(f.name)
	}
	if err != nil {
		return nil, err
	}
	given, _ := details.Value("arguments").(*value.Map)
	args.Update(given)
	defer func(own []string) { c.Host.Env = own }(c.Host.Env)
	c.Host.Env = details.Texts("environment")
	printed, err := b.runModule(c, f, launch{
		args: args, check: details.Flag("check"), job: details.Flag("job") && c.Job.Limit > 0, folder: details.Value("folder"), lenient: details.Flag("lenient"),
	})
	if err != nil {
		return nil, err
	}
	result := modules.Cleaned(printed)
	result.Put("invocation", cmp.Or[any](printed.Value("invocation"), new(value.Map)))
	return result, modules.AddLines(result)
}
