// Package sshblock writes the ssh_config block that sends ssh to the pinned door, and names the
// marks by which the rest of pinhop recognises that block. It may import words.
package sshblock

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pinhop/pinhop/internal/words"
)

const (
	// InsideVariable is set for whatever pinhop starts. The block does not apply while it is, so
	// that `ssh -G` reports the user's own settings and a ProxyCommand does not come back in.
	InsideVariable = "PINHOP_INSIDE"
	// OutsideOnly is the Match criterion that tests for it, in words that every shell reads alike.
	OutsideOnly = `!exec "printenv ` + InsideVariable + `"`
	// User stands for "the inventory's user". Without it, ssh would send the local user's name,
	// which cannot be told from a user that was asked for.
	User = "pinhop-inventory"
	// HostKeyAlias is the name under which ssh knows the daemon's host key.
	HostKeyAlias = "pinhop-daemon"
)

// KnownHosts returns the file that holds the daemon's public host key.
func KnownHosts(stateDir string) string { return filepath.Join(stateDir, "door_known_hosts") }

// Fits reports whether a name can stand in the block: it is one pattern that matches only itself,
// and a shell would take it for a plain word.
func Fits(name string) bool {
	return words.Plain(name) && name[0] != '-' && !strings.ContainsAny(name, ",%=@/")
}

// Text returns the block for hosts, whose names must fit. Connect is the command to start, which
// gets the host and the port as two more arguments.
func Text(hosts, connect []string, stateDir string) string {
	escape := strings.NewReplacer("%", "%%").Replace
	return fmt.Sprintf(`# Written by "pinhop ssh-config". Put it above other Host and Match lines, since ssh keeps the
# first value that it finds. Write it again when hosts are added; other edits count at once.
Match originalhost %s %s
    ProxyCommand %s -- '%%n' %%p
    ProxyUseFdpass no
    User %s
    Port 22
    CanonicalizeHostname no
    HostKeyAlias %s
    HostKeyAlgorithms ssh-ed25519
    UserKnownHostsFile "%s"
    StrictHostKeyChecking yes
    UpdateHostKeys no
    CheckHostIP no
    ControlPath none
Match all
`, strings.Join(hosts, ","), OutsideOnly, escape(words.Join(connect...)), User, HostKeyAlias,
		strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(escape(KnownHosts(stateDir))))
}
