package wrap

import (
	"errors"
	"strings"
)

// RemoteCommand returns the command line that rsync asks its remote shell to run. The user and the
// host before it are passed over: they are Ansible's reading, and the ticket has pinhop's.
func RemoteCommand(args []string) (string, error) {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if args[0] == "-l" {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) < 2 {
		return "", errors.New(Rsh + " is for rsync to run, with a host and a command")
	}
	return strings.Join(args[1:], " "), nil // as ssh does; rsync has quoted what needs it
}
