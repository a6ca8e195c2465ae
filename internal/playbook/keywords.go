package playbook

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/value"
)

const (
	everywhere = `any_errors_fatal become become_exe become_flags become_method become_user check_mode collections connection debugger
		diff environment ignore_errors ignore_unreachable module_defaults name no_log port remote_user run_once tags throttle timeout vars `
	belowPlay = everywhere + `delegate_facts delegate_to when `
)

// The keywords that each kind of node takes.
var (
	playKeywords = strings.Fields(everywhere + `fact_path force_handlers gather_facts gather_subset gather_timeout handlers hosts
		max_fail_percentage order post_tasks pre_tasks roles serial strategy tasks user vars_files vars_prompt`)
	importKeywords = strings.Fields("name tags vars when")
	roleKeywords   = strings.Fields(belowPlay + "role")
	blockKeywords  = strings.Fields(belowPlay + "always block notify rescue")
	taskKeywords   = strings.Fields(belowPlay + `action args async changed_when delay failed_when local_action loop loop_control notify
		poll register retries until`)
	includeKeywords = strings.Fields(`action args collections debugger ignore_errors listen loop loop_control name no_log register
		run_once tags timeout vars when`)
	loopKeywords = strings.Fields("break_when extended extended_allitems index_var label loop_var pause")
)

// typeOf returns the type of a keyword's value, once it is rendered.
func typeOf(keyword string) argspec.Type {
	switch keyword {
	case "any_errors_fatal", "become", "check_mode", "delegate_facts", "diff", "extended", "extended_allitems", "force_handlers",
		"gather_facts", "ignore_errors", "ignore_unreachable", "no_log", "run_once":
		return argspec.Bool
	case "async", "gather_timeout", "poll", "port", "retries", "throttle", "timeout":
		return argspec.Int
	case "delay", "pause":
		return argspec.Float
	}
	return argspec.Raw
}

// Convert gives a keyword's rendered value its type.
func Convert(e value.Entry) (any, error) {
	converted, ok := typeOf(e.Name()).Convert(e.Value)
	if !ok {
		kinds := map[argspec.Type]string{argspec.Bool: "true or false", argspec.Int: "a whole number", argspec.Float: "a number"}
		return nil, fault.At(e.Pos, "%s must be %s", e.Name(), kinds[typeOf(e.Name())])
	}
	return converted, nil
}

// Choices returns the values that pinhop supports for a keyword, or nil for any.
func Choices(keyword string) []string {
	return map[string][]string{
		"become_method": {"sudo", "su"}, "strategy": {"linear", "free", "host_pinned"}, "debugger": {"never"},
		"order": {"inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle"},
	}[keyword]
}

// Choose returns the short form of a keyword's value, if that is among its Choices.
func Choose(e value.Entry) (string, error) {
	choices, chosen := Choices(e.Name()), ShortName(value.Str(e.Value))
	if choices != nil && !slices.Contains(choices, chosen) {
		return "", fault.At(e.Pos, "%s: pinhop play does not support %q", e.Name(), chosen).Suggest(chosen, choices)
	}
	return chosen, nil
}

// ShortName is value.ShortName, and takes synchronize for one of Ansible's own too.
func ShortName(name string) string {
	if name == "ansible.posix.synchronize" {
		return "synchronize"
	}
	return value.ShortName(name)
}

// checked returns a node's keywords, having checked all that is not a template. What is such as "a play".
func checked(written *value.Map, what string, allowed []string) (*value.Map, error) {
	keywords := written.Clone()
	for _, e := range written.Entries() {
		if !slices.Contains(allowed, e.Name()) {
			return nil, fault.At(e.Pos, "%q is not a keyword of %s", e.Name(), what).DidYouMean(e.Name(), allowed)
		}
		var err error
		switch name := e.Name(); {
		case e.Value == nil:
		case name == "vars":
			e.Value, err = variables(e)
			keywords.Set(e)
		case name == "loop_control":
			if control, isMap := e.Value.(*value.Map); isMap {
				_, err = checked(control, name, loopKeywords)
			} else {
				err = fault.At(e.Pos, "loop_control must be a map, and not a template for one")
			}
		case value.IsTemplate(e.Value) && name != "register":
		case name == "register" || name == "loop_var" || name == "index_var":
			if !value.IsVariableName(value.Str(e.Value)) {
				err = badName(value.Entry{Key: e.Value, Pos: e.Pos})
			}
		case Choices(name) != nil:
			_, err = Choose(e)
		default:
			_, err = Convert(e)
		}
		if err != nil {
			return nil, err
		}
	}
	return keywords, nil
}

// variables reads the keyword vars, which is a map or, for 2.14, a list of them.
func variables(e value.Entry) (*value.Map, error) {
	vars := new(value.Map)
	for _, item := range value.AsList(e.Value) {
		more, ok := item.(*value.Map)
		if !ok {
			return nil, fault.At(e.Pos, "vars must be a map").WithHint(`write each variable as "name: value"`)
		}
		vars.Update(more)
	}
	for _, variable := range vars.Entries() {
		if !value.IsVariableName(variable.Name()) {
			return nil, badName(variable)
		}
	}
	return vars, nil
}

func badName(e value.Entry) error {
	return fault.At(e.Pos, "%q cannot be the name of a variable", e.Name()).WithHint("use letters, digits and _, and start with a letter or _")
}

// Vars returns a node's own variables.
func (t *Task) Vars() *value.Map {
	vars, _ := t.Keywords.Value("vars").(*value.Map)
	return vars
}

// startOf returns where a map is written, which is where its first key is.
func startOf(v any, otherwise value.Pos) value.Pos {
	if m, _ := v.(*value.Map); m.Len() > 0 {
		return m.Entries()[0].Pos
	}
	return otherwise
}
