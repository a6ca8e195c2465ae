package engine

import (
	"cmp"
	"io"
	"maps"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/textfile"
)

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
	switch path := r.cfg.Caller.Abs(name); {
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
