package engine

import (
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/modules"
	"github.com/pinhop/pinhop/internal/playbook"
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
		return r.files.Vars(r.cfg.Caller.Abs(name))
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
