package lookup

import (
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Shown returns a path as messages give it: from the caller's folder, if it lies within.
func (c Controller) Shown(path string) string {
	if short, err := filepath.Rel(c.Config.Caller.Dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// Data reads a YAML or JSON file, which may be a vault. What it returns may be shared, and must not be changed.
func (c Controller) Data(path string) (any, error) {
	name := c.Shown(path)
	load := func(read *stamp.Set) (any, error) {
		read.Add(path)
		text, err := textfile.Read(path, name)
		if err == nil && value.IsVault(text) {
			if text, err = c.Decrypt(value.Vaulted(text)); err != nil {
				return nil, fault.Of(err).At(name)
			}
		} else if err != nil {
			return nil, err
		}
		return value.ParseYAML(strings.ReplaceAll(text, "\r\n", "\n"), name, c.Warn)
	}
	if c.Parsed == nil {
		return load(new(stamp.Set))
	}
	return c.Parsed.Get(path, load)
}

// Vars is Data for a file of variables.
func (c Controller) Vars(path string) (*value.Map, error) {
	document, err := c.Data(path)
	vars, isMap := document.(*value.Map)
	if err == nil && !isMap && document != nil {
		err = fault.At(value.Pos{File: c.Shown(path), Line: 1}, "a variables file must be a map").WithHint(`write each variable as "name: value"`)
	}
	return vars, err
}
