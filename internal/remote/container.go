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
	var sudo string
	if container.Sudo && route.Target.User != "root" {
		sudo = "sudo -n -- "
	}
	if container.Tech == "lxc" {
		return sudo + words.Join(lxcAttach(container, line)...)
	}
	// The container gets a terminal only if the session has one, which the host can tell.
	script := `if [ -t 0 ]; then set -- --tty --env "TERM=$TERM" "$@"; fi; exec ` + sudo + container.Tech + ` exec --interactive "$@"`
	return words.Join(append([]string{"sh", "-c", script, "sh"}, execArguments(container, line)...)...)
}

func lxcAttach(container *resolver.Container, line string) []string {
	argv := []string{"lxc-attach", "--clear-env", "--name", container.Name, "--", "su", "-", container.User}
	if line == "" {
		return argv
	}
	return append(argv, "-c", line)
}

// execArguments asks nothing of the image but /bin/sh, since many have no su.
func execArguments(container *resolver.Container, line string) (argv []string) {
	if container.Tech == "podman" { // which looks for Ctrl-P Ctrl-Q even in a file's bytes
		argv = []string{"--detach-keys="}
	}
	argv = append(argv, "--user", container.User, container.Name, "/bin/sh")
	if line == "" {
		return append(argv, "-l")
	}
	return append(argv, "-c", line)
}
