// Package lookup holds the lookup plugins that connection variables use. It may import config and program.
package lookup

import (
	"context"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/program"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Plugins runs lookups for one caller.
type Plugins struct {
	Caller  config.Caller
	Dir     string // the playbook's, from which paths start
	Decrypt func(value.Vaulted) (string, error)
}

// Run returns one item for each term.
func (p Plugins) Run(ctx context.Context, name string, terms []any, options *value.Map) ([]any, error) {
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
		if items[i], err = p.one(ctx, name, value.Str(term), known); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (p Plugins) one(ctx context.Context, name, term string, options *value.Map) (any, error) {
	switch name {
	case "env":
		if text, set := p.Caller.LookupEnv(term); set {
			return text, nil
		}
		return options.Value("default"), nil
	case "pipe":
		caller := p.Caller
		caller.Dir = p.Dir
		printed, err := program.Output(ctx, caller, config.File{Path: "/bin/sh", Name: "the lookup pipe", Trusted: true}, "-c", term)
		return strings.TrimRightFunc(printed, unicode.IsSpace), err
	}
	text, err := p.file(term)
	if strip, _ := value.Bool(value.Str(options.Value("lstrip"))); strip {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if strip, _ := value.Bool(value.Str(options.Value("rstrip"))); strip {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text, err
}

func (p Plugins) file(name string) (string, error) {
	paths := []string{p.Caller.ExpandHome(name)}
	if !filepath.IsAbs(paths[0]) {
		paths = []string{filepath.Join(p.Dir, "files", name), filepath.Join(p.Dir, name)}
	}
	var err error
	for _, path := range paths {
		var data []byte
		if data, err = textfile.Bytes(path); err == nil && value.IsVault(string(data)) {
			return p.Decrypt(value.Vaulted(data))
		} else if err == nil {
			return string(data), nil
		}
	}
	return "", fault.New("cannot look up the file %q: %v", name, textfile.Reason(err))
}
