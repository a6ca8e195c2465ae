package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/kept"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/shell"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/words"
)

// interpreters returns the commands that may start Python on a task's host, and whether that is for the host to find out.
func (b *Bridge) interpreters(c *modules.Call) (commands []string, discovered bool, err error) {
	chosen, err := c.Run.Setting("ansible_python_interpreter")
	if configured, _ := b.cfg.Ansible.Lookup("ANSIBLE_PYTHON_INTERPRETER", "defaults.interpreter_python"); chosen == "" {
		chosen = configured.Value
	}
	if chosen != "" && !strings.HasPrefix(chosen, "auto") || err != nil {
		return []string{chosen}, false, err
	}
	fallback, settingErr := c.Run.Setting("ansible_interpreter_python_fallback")
	about, err := b.about()
	if commands = about.Texts("pythons"); fallback != "" {
		commands = strings.Split(fallback, ",")
	} else if slices.Contains(commands, "/usr/libexec/platform-python") { // such an Ansible prefers the distribution's own
		commands = append([]string{"/usr/libexec/platform-python", "/usr/bin/python3"}, commands...)
	}
	return commands, true, errors.Join(settingErr, err)
}

// start turns a new shell into the kept Python, and returns the path of that.
func start(c *modules.Call, p *shell.Program, commands []string, exports string) (string, error) {
	err := p.Start(c.Ctx, func(token string) string {
		text := exports
		for _, command := range commands { // each is shell text, as in Ansible
			text += fmt.Sprintf("set -- %s; command -v \"$1\" >/dev/null && exec \"$@\" -c \"$_source\" %s\n", command, token)
		}
		return "_source=" + words.Join(kept.FirstWords) + "\n" + text + "echo " + words.Join("there is no "+strings.Join(commands, ", ")) + "; exit 127"
	})
	var answer []byte
	if err == nil {
		answer, err = p.Ask(c.Ctx, []byte(kept.Source()))
	}
	if err != nil && !fault.IsUnreachable(err) && c.Ctx.Err() == nil {
		failure := fault.Of(err).WithHint("install python3 on the host, or set ansible_python_interpreter")
		failure.Summary = "cannot start Python on the host: " + failure.Summary
		return "", failure
	} else if err != nil {
		return "", err
	}
	fields, err := parseAnswer(answer)
	return value.Str(fields.Value("python")), err
}

// parseAnswer reads what the kept Python has sent.
func parseAnswer(answer []byte) (*value.Map, error) {
	parsed, _ := value.ParseReply(string(answer)) // nil if it is no JSON
	fields, ok := parsed.(*value.Map)
	if !ok {
		return nil, fault.New("the answer of the Python on the host is garbled: %.100q", answer)
	} else if problem := fields.Value("problem"); problem != nil {
		return nil, fault.New("cannot run the module on the host: %.1000s", value.Str(problem))
	}
	return fields, nil
}

func environment(entries []string) *value.Map {
	byName := new(value.Map)
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		byName.Put(name, text)
	}
	return byName
}

func (b *Bridge) runInPython(c *modules.Call, f *found, args *value.Map, job bool) (*value.Map, error) {
	packed, err := b.pack(f)
	if err != nil {
		return nil, err
	}
	about, _ := b.about() // the helper has just answered
	args.Put("_ansible_version", about.Text("version"))
	commands, discovered, err := b.interpreters(c)
	early := shell.Host{Env: slices.DeleteFunc(slices.Clone(c.Host.Env), func(entry string) bool { return !kept.IsReadAtStart(entry) })}
	exports, envErr := early.Exports()
	if err := cmp.Or(err, envErr); err != nil {
		return nil, err
	}
	plain := value.JSON{ASCII: true}
	request := value.MapOf("module", packed.module, "environment", environment(c.Host.Env), "max_output", c.Controller.Config.MaxOutput,
		"arguments", string(plain.Append(nil, value.MapOf("ANSIBLE_MODULE_ARGS", args))))
	if c.Job.Detached = job; job {
		request.Update(value.MapOf("job", c.Job.File, "limit", c.Job.Limit.Seconds()))
	}
	var fields *value.Map
	var python string
	for fields == nil {
		if fields, python, err = b.askPython(c, commands, exports, packed, append(plain.Append(nil, request), '\n')); err != nil {
			return nil, err
		}
	}
	if job {
		return new(value.Map), nil
	}
	result := modules.ResultOf(modules.Ran(fields))
	if _, told, _ := c.Vars.Get("discovered_interpreter_python"); discovered && !told && c.Run.Delegate() == "" {
		facts, _ := result.Value("ansible_facts").(*value.Map)
		facts = facts.Clone()
		facts.Put("discovered_interpreter_python", python)
		result.Put("ansible_facts", facts)
	}
	return result, nil
}

// askPython returns a kept Python's answer to a request, and its path. There is no answer if it was stale, and has been ended.
func (b *Bridge) askPython(c *modules.Call, commands []string, exports string, packed *bundle, request []byte) (*value.Map, string, error) {
	p, err := c.Host.Keep(c.Ctx, fmt.Sprintf("python %q %q", commands, exports))
	defer p.Release()
	if err != nil {
		return nil, "", err
	}
	python, sent, known := strings.Cut(p.State, "\n")
	if !known {
		if python, err = start(c, p, commands, exports); err != nil {
			return nil, "", err
		}
	}
	files := b.bundles.missing(packed, strings.Fields(sent))
	answer, err := p.Ask(c.Ctx, append(request, files...))
	if err != nil && !fault.IsUnreachable(err) && c.Ctx.Err() == nil {
		failure := fault.Of(err)
		failure.Summary = "lost the Python on the host, and the module may or may not have finished: " + failure.Summary
		return nil, "", failure
	} else if err != nil {
		return nil, "", err
	}
	fields, err := parseAnswer(answer)
	if err != nil || known && fields.Value("stale") == true {
		p.State = ""
		return nil, "", err
	} else if p.State = strings.ReplaceAll(python, "\n", "") + "\n" + sent; files != nil {
		p.State += " " + strconv.Itoa(packed.number)
	}
	return fields, python, nil
}
