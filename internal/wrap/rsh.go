package wrap

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/proxy"
)

// RemoteShell returns the program that rsync is to run in place of ssh, and the variables that make it
// take a ticket's route whatever else is in its environment.
func RemoteShell(caller config.Caller, ticket string) (program string, env []string, err error) {
	socket, err := proxy.Socket(caller)
	if err != nil {
		return "", nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	dir, err := install(socket, self)
	return filepath.Join(dir, Rsh), []string{TicketVariable + "=" + ticket, "PINHOP_RUNTIME_DIR=" + filepath.Dir(socket)}, err
}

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
