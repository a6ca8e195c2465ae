package engine

import (
	"cmp"
	"crypto/rand"

	"github.com/pinhop/pinhop/internal/argspec"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/value"
)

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
