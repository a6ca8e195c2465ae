package remote

import (
	"github.com/pinhop/pinhop/internal/words"
	"github.com/pinhop/pinhop/resolver"
)

// SFTPServer is a command line that finds and starts a container's SFTP server, there being no
// sshd inside to know its path.
const SFTPServer = `for p in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec; do ` +
	`if [ -x $p/sftp-server ]; then exec $p/sftp-server; fi; done; ` +
	`echo "pinhop: this container has no sftp-server; use scp -O or rsync" >&2; exit 127`

// Enter returns the command line for a route's target that runs line where the route ends. For a
// container, an empty line starts a login shell.
func Enter(route *resolver.Route, line string) string {
	container := route.Container
	if container == nil {
		return line
	}
	var argv []string
	if route.Target.User != "root" {
		argv = []string{"sudo", "-n", "--"}
	}
	argv = append(argv, "lxc-attach", "--clear-env", "--name", container.Name, "--", "su", "-", container.User)
	if line != "" {
		argv = append(argv, "-c", line)
	}
	return words.Join(argv...)
}
