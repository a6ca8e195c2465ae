package modules

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
)

// Ran reads how a module ended, as the kept Python reports it.
func Ran(report *value.Map) shell.Result {
	status, _ := report.Value("status").(int64)
	stdout, _ := report.Value("stdout").(string)
	stderr, _ := report.Value("stderr").(string)
	return shell.Result{Status: int(status), Stdout: stdout, Stderr: stderr}
}

// ResultOf returns the result that a module which is not native has printed, among whatever else.
func ResultOf(ran shell.Result) *value.Map {
	var text json.RawMessage
	for rest := ran.Stdout; rest != ""; _, rest, _ = strings.Cut(rest, "\n") {
		if strings.HasPrefix(strings.TrimLeft(rest, " \t\r"), "{") {
			if json.NewDecoder(strings.NewReader(rest)).Decode(&text) != nil {
				text = json.RawMessage(rest) // which may have Python's NaN
			}
			break
		}
	}
	parsed, _ := value.ParseReply(string(text)) // what is wrong with it shows in module_stdout
	if result, ok := parsed.(*value.Map); ok {
		return result
	}
	return value.MapOf("failed", true, "msg", "MODULE FAILURE: No start of json char found\nSee stdout/stderr for the exact error",
		"module_stdout", ran.Stdout, "module_stderr", ran.Stderr, "rc", int64(ran.Status))
}

// Adopt takes the result of a module or an action plugin that is not native for the call's own.
func (c *Call) Adopt(result *value.Map) {
	result = Cleaned(result)
	for _, warning := range value.AsList(result.Value("warnings")) {
		c.Run.Warn(value.Str(warning))
	}
	for _, key := range []string{"changed", "failed", "skipped"} {
		if v, set := result.Get(key); set {
			truth, isWord := value.Bool(value.Str(v.Value))
			result.Put(key, truth || !isWord && !slices.Contains([]string{"None", "", "[]", "{}"}, value.Str(v.Value)))
		}
	}
	if rc := result.Value("rc"); result.Value("failed") == nil && rc != nil && value.Str(rc) != "0" {
		result.Put("failed", true)
	}
	c.Facts, _ = result.Value("ansible_facts").(*value.Map)
	c.Result.Update(result)
}

// Cleaned returns a result without what is Ansible's own business, and with warnings as text. No part of it is a
// vault, or a host could have the controller open one.
func Cleaned(result *value.Map) *value.Map {
	cleaned := new(value.Map)
	for _, e := range result.Entries() {
		switch name := e.Name(); {
		case strings.HasPrefix(name, "_ansible_") || name == "invocation" || name == "deprecations":
		case name == "exception":
			if _, isText := value.Text(e.Value); isText {
				cleaned.Put(name, e.Value)
			}
		case name == "warnings":
			warnings := new(value.List)
			for _, warning := range value.AsList(e.Value) {
				if summary, ok := warning.(*value.Map); ok { // from 2.19 on
					event, _ := summary.Value("event").(*value.Map)
					warning = event.Value("msg")
				}
				warnings.Items = append(warnings.Items, warning)
			}
			if warnings.Items != nil {
				cleaned.Put(name, warnings)
			}
		default:
			cleaned.Put(e.Key, value.Convert(e.Value, func(leaf any) any {
				if vaulted, ok := leaf.(value.Vaulted); ok {
					return string(vaulted)
				}
				return leaf
			}))
		}
	}
	return cleaned
}

// NewForeign returns a module that is not native. Its arguments are in Call.Others.
func NewForeign(name string, run func(*Call) error) *Module {
	return &Module{Name: name, Open: true, Async: true, Foreign: true, run: run}
}
