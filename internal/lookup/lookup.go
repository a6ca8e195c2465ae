package lookup

import (
	"strings"
	"unicode"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/jinja"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/value"
)

// run returns one item for each term.
func (c Controller) run(name string, terms []any, options *value.Map, _ jinja.Vars) ([]any, error) {
	known := map[string]*value.Map{
		"env": value.MapOf("default", ""), "file": value.MapOf("lstrip", false, "rstrip", true), "unvault": {}, "pipe": {},
	}[name]
	if known == nil {
		return nil, fault.New("pinhop has no lookup %q", name).
			WithHint("it has env, file, pipe, unvault and vars; any other works under `pinhop wrap`")
	}
	for _, e := range options.Entries() {
		if _, ok := known.Get(e.Key); !ok {
			return nil, fault.New("the lookup %s has no option %q", name, e.Name())
		}
		known.Set(e)
	}
	items := make([]any, len(terms))
	for i, term := range terms {
		var err error
		if items[i], err = c.one(name, value.Str(term), known); err != nil {
			return nil, err
		}
	}
	return value.MarkUnsafe(&value.List{Items: items}).(*value.List).Items, nil
}

func (c Controller) one(name, term string, options *value.Map) (any, error) {
	switch name {
	case "env":
		if text, set := c.Config.Caller.LookupEnv(term); set {
			return text, nil
		}
		return options.Value("default"), nil
	case "pipe":
		caller := c.Config.Caller
		caller.Dir = c.PlaybookDir()
		printed, err := program.Output(c.Ctx, caller, config.File{Path: "/bin/sh", Name: "the lookup pipe", Trusted: true}, "-c", term)
		return strings.TrimRightFunc(printed, unicode.IsSpace), err
	}
	path, err := c.Find("files", term)
	if err != nil {
		return nil, err
	}
	text, err := c.Read(path)
	if strip, _ := value.Bool(value.Str(options.Value("lstrip"))); strip {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if strip, _ := value.Bool(value.Str(options.Value("rstrip"))); strip {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text, err
}
