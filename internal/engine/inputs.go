package engine

import (
	"cmp"
	"crypto/rand"
	"io"
	"maps"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// extraVars reads each -e. No error quotes one, since it may hold a password.
func (r *run) extraVars() (*value.Map, error) {
	all := new(value.Map)
	for _, text := range r.ExtraVars {
		vars, err := r.extraVarsOf(text)
		if err != nil {
			return nil, err
		}
		for _, e := range vars.Entries() {
			if !strings.HasPrefix(text, "@") {
				e.Pos = value.Pos{File: ExtraVarsSource}
			}
			r.lay(all, e)
		}
	}
	return all, nil
}

// ExtraVarsSource is the place of a variable that is written on the command line.
const ExtraVarsSource = "command line (-e)"

func (r *run) extraVarsOf(text string) (*value.Map, error) {
	const source = ExtraVarsSource
	if name, isFile := strings.CutPrefix(text, "@"); isFile {
		return r.files.Vars(absolute(r.cfg.Caller, name))
	}
	if strings.IndexAny(text, "{[") == 0 {
		document, err := value.ParseYAML(text, source, nil)
		vars, isMap := document.(*value.Map)
		if err == nil && !isMap {
			err = fault.At(source, "expected a map of variables")
		}
		return vars, err
	}
	vars, err := playbook.Pairs(text, value.Pos{File: source}, false)
	if vars.Value(modules.FreeForm) != nil {
		return nil, fault.At(source, "a part of this is not KEY=VALUE").WithHint(`write @FILE for a file, and "KEY='a b'" for a value with spaces`)
	}
	return vars, err
}

// lay sets a variable over those so far, as hash_behaviour says.
func (r *run) lay(vars *value.Map, e value.Entry) {
	if r.mergeMaps {
		e.Value = value.Merge(vars.Value(e.Key), e.Value)
	}
	vars.Set(e)
}

// askPasswords adds those of -k, -K and their files to the variables of the command line.
func (r *run) askPasswords() (err error) {
	variables := map[string]string{}
	maps.Copy(variables, r.Variables)
	r.Variables = variables
	question := "BECOME password: "
	if r.AskPassword {
		question = "BECOME password[defaults to SSH password]: "
		variables["ansible_password"], err = r.ask(r.ctx, "SSH password: ", true)
	} else if r.PasswordFile != "" {
		variables["ansible_password"], err = r.passwordIn(r.PasswordFile)
	}
	if err == nil && r.AskBecomePassword {
		var typed string
		if typed, err = r.ask(r.ctx, question, true); r.AskPassword {
			typed = cmp.Or(typed, variables["ansible_password"])
		}
		variables["ansible_become_password"] = typed
	} else if err == nil && r.BecomePasswordFile != "" {
		variables["ansible_become_password"], err = r.passwordIn(r.BecomePasswordFile)
	}
	return err
}

// passwordIn reads a file, runs a program, or, for "-", reads the standard input.
func (r *run) passwordIn(name string) (password string, err error) {
	var data []byte
	switch path := absolute(r.cfg.Caller, name); {
	case name == "-":
		data, err = io.ReadAll(r.Stdin)
	case program.Is(path):
		password, err = program.Output(r.ctx, r.cfg.Caller, config.File{Path: path, Name: name, Trusted: true})
		return strings.Trim(password, "\r\n"), err
	default:
		data, err = textfile.Bytes(path)
	}
	if password = strings.TrimSpace(string(data)); err != nil {
		return "", fault.At(name, "%v", textfile.Reason(err))
	} else if password == "" {
		return "", fault.At(name, "the password is empty")
	}
	return password, nil
}

// prompt asks for the variables of vars_prompt that -e does not give.
func (p *play) prompt() error {
	for _, prompt := range p.Prompts {
		rendered, err := p.scope(nil, p.Root).render(value.Entry{Value: prompt.Fields, Pos: prompt.At})
		if err != nil {
			return err
		}
		fields, err := prompt.Check(rendered.(*value.Map))
		if err != nil {
			return err
		} else if _, given := p.extra.Get(fields.Text("name")); given {
			continue
		}
		answer, err := p.answer(fields)
		if err == nil && fields.Has("encrypt") {
			if !fields.Has("salt") && fields.Has("salt_size") {
				fields.Put("salt", (rand.Text() + rand.Text())[:min(max(fields.Int("salt_size"), 0), 52)])
			}
			given := value.MarkUnsafe(value.MapOf("answer", value.Str(answer), "scheme", fields.Text("encrypt"), "salt", fields.Value("salt")))
			answer, err = new(jinja.Env).Eval("answer | password_hash(scheme, salt)", prompt.At, jinja.Over(given.(*value.Map), nil))
		}
		if err != nil {
			return err
		} else if fields.Flag("unsafe") {
			answer = value.MarkUnsafe(answer)
		}
		p.answers.Set(value.Entry{Key: fields.Text("name"), Value: answer, Pos: prompt.At})
	}
	return nil
}

func (p *play) answer(fields argspec.Values) (any, error) {
	if !p.interactive() {
		p.Warn("Not prompting as we are not in interactive mode")
		return cmp.Or[any](fields.Value("default"), "None"), nil
	}
	question := cmp.Or(fields.Text("prompt"), fields.Text("name"))
	if fields.Has("default") {
		question += " [" + fields.Text("default") + "]"
	}
	for {
		typed, err := p.ask(p.ctx, question+": ", fields.Flag("private"))
		again := typed
		if err == nil && fields.Flag("confirm") {
			again, err = p.ask(p.ctx, "confirm "+question+": ", fields.Flag("private"))
		}
		switch {
		case err == nil && typed != again:
			p.Warn("***** VALUES ENTERED DO NOT MATCH ****")
		case typed == "" && fields.Has("default"):
			return fields.Value("default"), err
		default:
			return typed, err
		}
	}
}
