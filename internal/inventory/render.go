package inventory

import (
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/lookup"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/value"
)

// Render returns the value of a definition, rendered as the host of this name. Secret says that a
// vault, or a variable that is named like a password, went into it.
func (v *View) Render(name string, e value.Entry) (rendered any, secret bool, err error) {
	decrypt := func(vaulted value.Vaulted) (string, error) {
		text, err := v.Decrypt(vaulted)
		v.secrets = append(v.secrets, text)
		return text, err
	}
	env := lookup.Controller{Ctx: v.ctx, Config: v.cfg, Path: []string{v.playbookDir.Path}, Decrypt: decrypt, Select: v.Select}.Env()
	if !v.trusted || v.options.NoLookups {
		env.Lookup = func(plugin string, _ []any, _ *value.Map, _ jinja.Vars) ([]any, error) {
			return nil, program.Untrusted("the lookup " + plugin)
		}
	}
	if !v.trusted {
		env.Getenv = nil
	}
	v.secrets = nil
	rendered, err = env.Render(e.Value, e.Pos, v.scope(name))
	return rendered, len(v.secrets) > 0 || v.IsSecret(e), v.withoutSecrets(err)
}

// Peek is Render, but fails at a lookup.
func (v *View) Peek(name string, e value.Entry) (rendered any, secret bool, err error) {
	defer func(before bool) { v.options.NoLookups = before }(v.options.NoLookups)
	v.options.NoLookups = true
	return v.Render(name, e)
}
