package playbook

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/value"
)

// builtIn are the actions that are part of the language.
var builtIn = strings.Fields("import_role import_tasks include include_role include_tasks meta")

var metaActions = strings.Fields(`clear_facts clear_host_errors end_batch end_host end_play end_role flush_handlers noop refresh_inventory
	reset_connection`)

func isKnown(action string) bool {
	return modules.Find(ShortName(action)) != nil || slices.Contains(builtIn, ShortName(action))
}

// takeAction reads a task's action, arguments and loop, and returns the rest of what is written.
func (l *loading) takeAction(t *Task, written *value.Map) (*value.Map, error) {
	keywords := new(value.Map)
	var actions []value.Entry
	for _, e := range written.Entries() {
		name := e.Name()
		plugin, isLoop := strings.CutPrefix(name, "with_")
		switch _, looped := keywords.Get("loop"); {
		case (isLoop || name == "loop") && looped:
			return nil, fault.At(e.Pos, "the task has a loop already")
		case isLoop:
			if t.LoopWith = plugin; e.Value == nil {
				return nil, fault.At(e.Pos, "%s needs a value", name)
			}
			l.notePlugins([]jinja.Use{{Kind: "lookup", Name: plugin, At: e.Pos, Certain: true}}, true)
			keywords.Set(value.Entry{Key: "loop", Value: e.Value, Pos: e.Pos})
		case name == "action" || name == "local_action" || name != "listen" && !slices.Contains(taskKeywords, name):
			actions = append(actions, e)
		default:
			keywords.Set(e)
		}
	}
	action, err := t.theAction(actions)
	if err != nil {
		return nil, err
	}
	t.Action = action.Name()
	if t.Action == "local_action" {
		keywords.Set(value.Entry{Key: "delegate_to", Value: "localhost", Pos: action.Pos})
	}
	if t.Action == "action" || t.Action == "local_action" {
		if t.Action, action.Value = splitAction(action.Value); t.Action == "" {
			return nil, fault.At(action.Pos, "%s names no module", action.Name())
		}
	}
	t.Keywords, t.Args = keywords, new(value.Map) // for the keyword collections
	l.resolve(t, action.Pos)
	if args, ok := keywords.Get("args"); ok {
		if err := t.addArguments(args, true); err != nil {
			return nil, err
		}
	}
	return keywords, t.addArguments(action, false)
}

// theAction returns the one key that is no keyword.
func (t *Task) theAction(keys []value.Entry) (value.Entry, error) {
	isAction := func(e value.Entry) bool {
		return strings.HasSuffix(e.Name(), "action") || strings.Contains(e.Name(), ".") || isKnown(e.Name())
	}
	isMisspelt := func(e value.Entry) bool {
		return !isAction(e) && fault.Nearest(e.Name(), append([]string{"with_items"}, taskKeywords...)) != ""
	}
	if len(keys) == 0 {
		return value.Entry{}, fault.At(t.At, "the task names no module").WithHint("check its indentation")
	} else if len(keys) == 1 {
		return keys[0], nil
	}
	stray := slices.IndexFunc(keys, isMisspelt)
	if stray < 0 && slices.ContainsFunc(keys, isAction) {
		stray = slices.IndexFunc(keys, func(e value.Entry) bool { return !isAction(e) })
	}
	if stray < 0 {
		return value.Entry{}, fault.At(keys[1].Pos, "the task has two actions, %q and %q", keys[0].Name(), keys[1].Name()).
			WithHint("start each task with a dash, and indent a module's options under it")
	}
	name := keys[stray].Name()
	err := fault.At(keys[stray].Pos, "%q is not a keyword of a task", name).DidYouMean(name, append([]string{"with_items"}, taskKeywords...))
	for _, e := range keys {
		if m := modules.Find(ShortName(e.Name())); m != nil && slices.Contains(m.Names(), name) {
			err = err.WithHint("it is an option of %s: indent it under that", m.Name)
		}
	}
	return value.Entry{}, err
}

// splitAction returns the module and the arguments of the keyword action.
func splitAction(written any) (action string, args any) {
	m, isMap := written.(*value.Map)
	if isMap {
		written = m.Value("module")
	}
	text, _ := value.Text(written)
	pieces, _ := cut(strings.TrimSpace(text)) // what is not closed comes again with the arguments
	action = pieces[0].word
	rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(text, " \n"), action), " \n")
	if !isMap {
		return action, rest
	}
	m = m.Clone()
	m.Delete("module")
	inner := m.Value("args")
	m.Delete("args")
	return action, value.Tuple{m, rest, inner}
}

// addArguments lays a map or a text of arguments over those so far. The keyword args takes no KEY=VALUE.
func (t *Task) addArguments(e value.Entry, isKeyword bool) error {
	switch written := e.Value.(type) {
	case nil:
		return nil
	case *value.Map:
		t.Args.Update(written)
		return nil
	case value.Tuple: // from splitAction
		for _, e.Value = range written {
			if err := t.addArguments(e, false); err != nil {
				return err
			}
		}
		return nil
	}
	text, isText := value.Text(e.Value)
	if isKeyword && value.IsTemplate(e.Value) {
		t.Maps = append(t.Maps, e)
		return nil
	} else if !isText || isKeyword {
		return fault.At(e.Pos, "the arguments of %s must be a map", t.Action)
	}
	isCommand := slices.Contains([]string{"command", "shell", "raw", "script"}, ShortName(t.Action))
	args, err := Pairs(text, e.Pos, isCommand)
	if _, marked := e.Value.(value.Unsafe); marked && err == nil {
		args = value.MarkUnsafe(args).(*value.Map)
	}
	if free, ok := args.Get(modules.FreeForm); ok && value.IsTemplate(free.Value) && t.Module != nil && !slices.Contains(t.Module.Names(), modules.FreeForm) {
		free.Value = strings.TrimSpace(free.Value.(string))
		t.Maps = append(t.Maps, free)
		args.Delete(modules.FreeForm)
	}
	t.Args.Update(args)
	return err
}
