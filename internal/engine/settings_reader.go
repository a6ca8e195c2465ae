package engine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/playbook"
	"github.com/pinhop/pinhop/internal/value"
)

// reader keeps the first error.
type reader struct {
	cfg *config.Config
	err error
}

// get returns a setting, given as "NAME section.key", without ANSIBLE_ and with several of either kind if need be.
func (s *reader) get(spellings string) (config.Setting, bool) {
	env, keys := split(spellings)
	setting, made := s.cfg.Ansible.Lookup(env, keys)
	return setting, made && setting.Value != ""
}

func split(spellings string) (env, keys string) {
	for spelling := range strings.FieldsSeq(spellings) {
		if strings.Contains(spelling, ".") {
			keys += spelling + " "
		} else {
			env += "ANSIBLE_" + spelling + " "
		}
	}
	return env, keys
}

func (s *reader) flag(spellings string, otherwise bool) bool {
	setting, made := s.get(spellings)
	truth, ok := value.Bool(setting.Value)
	if made && !ok {
		s.err = cmp.Or[error](s.err, fault.At(setting.Source, "%q is neither true nor false", setting.Value))
	}
	return truth || !made && otherwise
}

func (s *reader) number(spellings string, otherwise int) int {
	setting, made := s.get(spellings)
	n, err := strconv.Atoi(setting.Value)
	if !made {
		return otherwise
	} else if err != nil || n < 0 {
		s.err = cmp.Or[error](s.err, fault.At(setting.Source, "%q is not a whole number", setting.Value))
	}
	return n
}

// choice returns one of some values, of which the first is the default.
func (s *reader) choice(spellings string, choices ...string) string {
	setting, made := s.get(spellings)
	chosen := playbook.ShortName(setting.Value)
	if made && !slices.Contains(choices, chosen) {
		name := spellings[strings.LastIndex(spellings, ".")+1:]
		s.err = cmp.Or[error](s.err, fault.At(setting.Source, "%s: pinhop play does not support %q", name, chosen).Suggest(chosen, choices))
	}
	return cmp.Or(chosen, choices[0])
}

func (s *reader) list(spellings string) []string {
	setting, _ := s.get(spellings)
	return commaList(setting.Value)
}

func commaList(texts ...string) []string {
	return strings.FieldsFunc(strings.Join(texts, ","), func(r rune) bool { return r == ',' || r == '\n' })
}

// paths returns a setting that names files or folders, made absolute. Its default is as in config.Ansible.SearchPath.
func (s *reader) paths(spellings, folder string) []string {
	env, keys := split(spellings)
	paths := s.cfg.Ansible.SearchPath(env, keys, folder)
	for i, path := range paths {
		paths[i] = s.cfg.Caller.Abs(path)
	}
	return paths
}

func (s *reader) path(spellings string) string {
	if _, made := s.get(spellings); !made {
		return ""
	}
	return strings.Join(s.paths(spellings, ""), string(filepath.ListSeparator))
}

// entries returns the settings that are made, under new names.
func (s *reader) entries(spellingsByName map[string]string) *value.Map {
	made := new(value.Map)
	for name, spellings := range spellingsByName {
		if setting, ok := s.get(spellings); ok {
			made.Set(value.Entry{Key: name, Value: setting.Value, Pos: value.Pos{File: setting.Source}})
		}
	}
	return made
}
