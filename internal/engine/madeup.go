package engine

import (
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/value"
)

var connectionKeywords = map[string]string{"ansible_connection": "connection", "ansible_user": "remote_user", "ansible_port": "port"}

// givenVariables returns the variables that a task's keywords, the flags and the settings stand for.
func (s *scope) givenVariables() *value.Map {
	environment := new(value.List)
	for _, use := range s.task.Gathered("environment") {
		environment.Items = append(environment.Items, value.AsList(use.Value)...)
	}
	given := value.MapOf("ansible_connection", "ssh", "ansible_shell_executable", "/bin/sh", "environment", environment)
	for _, setting := range s.connectionSettings {
		given.Put(setting.Variable, setting.Value)
	}
	for _, variable := range []string{"ansible_connection", "ansible_user", "ansible_private_key_file", "ansible_timeout"} {
		if text := s.Variables[variable]; text != "" {
			given.Put(variable, text)
		}
	}
	for variable, keyword := range connectionKeywords {
		if uses := s.task.Gathered(keyword); len(uses) > 0 && !strings.Contains(value.Str(uses[len(uses)-1].Value), variable) {
			given.Set(value.Entry{Key: variable, Value: uses[len(uses)-1].Value, Pos: uses[len(uses)-1].Pos})
		}
	}
	return given
}

// makeUp sets the variables, mostly of the connection, that a running task's templates find where nothing sets them.
func (s *scope) makeUp() {
	s.made = s.givenVariables()
	spell(s.made, value.Name(s.host.name), func(spellings []string) (value.Entry, bool) {
		for _, name := range slices.Backward(spellings) {
			for _, l := range slices.Backward(s.stack) {
				// One that is defined by another spelling would come to be defined by itself.
				e, ok := l.get(name)
				if ok && l.scope != "" && !slices.ContainsFunc(spellings, func(other string) bool { return strings.Contains(value.Str(e.Value), other) }) {
					return e, true
				}
			}
		}
		return value.Entry{}, false
	})
}

// spell gives every spelling of each connection variable the value in effect: the one that own finds, or else the one that was given.
func spell(made *value.Map, name any, own func(spellings []string) (value.Entry, bool)) {
	made.Put("ansible_host", name)
	for _, spellings := range [][]string{
		{"ansible_host", "ansible_ssh_host"}, {"ansible_user", "ansible_ssh_user"}, {"ansible_port", "ansible_ssh_port"},
		{"ansible_private_key_file", "ansible_ssh_private_key_file"},
	} {
		e, set := own(spellings)
		if !set {
			e, set = made.Get(spellings[0])
		}
		for i := 0; i < len(spellings) && set; i++ {
			made.Set(value.Entry{Key: spellings[i], Value: e.Value, Pos: e.Pos})
		}
	}
}
