package modules

import (
	"fmt"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

// Declined is the error of a module that has changed nothing, and leaves the task to Ansible's own, since it could not be exact.
type Declined struct{ Reason string }

func (d Declined) Error() string { return "pinhop cannot do this without Ansible: " + d.Reason }

func declinef(format string, args ...any) error {
	return Declined{Reason: fmt.Sprintf(format, args...)}
}

// failf returns a module's own failure, which is worded as playbooks expect it.
func failf(format string, args ...any) error { return fmt.Errorf(format, args...) }

var undefinedName = lazyregexp.New(`"(\w+)" is undefined`)

// Message returns an error as the msg of a result. Playbooks look in it for Jinja's own words for what is undefined.
func Message(err error) string {
	return undefinedName().ReplaceAllString(err.Error(), "'$1' is undefined")
}
