package jinja

import "errors"

// An error that a person reads is in pinhop's words. A playbook that provides for a failure may look into its
// message, and was written for Ansible's, so an error can carry those as well.
type reworded struct {
	error
	words func() string
}

func (r reworded) Unwrap() error { return r.error }

// Reworded returns err along with Ansible's words for it, which are worked out only if they are read, and may then be "".
func Reworded(err error, words func() string) error { return reworded{err, words} }

// AnsiblesWords returns how Ansible would word an error, or "" if that is not known. They may quote any value.
func AnsiblesWords(err error) string {
	var r reworded
	var f *failure
	switch {
	case errors.As(err, &r):
		return r.words()
	case !errors.As(err, &f):
		return ""
	case f.words != nil:
		if words := f.words(); words != "" {
			return words
		}
	}
	return f.message
}

func (f *failure) worded(words string) *failure {
	f.words = func() string { return words }
	return f
}
