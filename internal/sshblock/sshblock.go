// Package sshblock writes the ssh_config block that sends ssh to the pinned door, and names the
// marks by which the rest of pinhop recognises that block. It may import words.
package sshblock

import (
	"fmt"
	"net/netip"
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

// Patterns returns what the block must match for some hosts, with and without each of domains. A
// name is unfit unless it is a pattern that matches only itself, and a plain word to a shell.
func Patterns(names, domains []string) (patterns, unfit []string) {
	for _, name := range names {
		spellings := []string{name}
		_, notIP := netip.ParseAddr(name)
		for _, domain := range domains {
			if short, found := strings.CutSuffix(strings.ToLower(name), "."+domain); found {
				spellings = append(spellings, short)
			} else if notIP != nil {
				spellings = append(spellings, name+"."+domain)
			}
		}
		for _, spelling := range spellings {
			if !words.Plain(spelling) || spelling[0] == '-' || strings.ContainsAny(spelling, ",%=@/") {
				unfit = append(unfit, spelling)
				break
			}
			patterns = append(patterns, spelling)
		}
	}
	return patterns, unfit
}

// Text returns the block for some Patterns. Connect is the command to start, which
// gets the host and the port as two more arguments.
func Text(hosts, connect []string, stateDir string) string {
	escape := strings.NewReplacer("%", "%%").Replace
	return fmt.Sprintf(`# Written by "pinhop ssh-config". Put it above other Host and Match lines, since ssh keeps the
# first value that it finds. Write it again when hosts are added; other edits count at once.
Match originalhost %s %s
    ProxyCommand %s --hostname '%%h' -- '%%n' %%p
    HostName %%h
    ProxyUseFdpass no
    User %s
    Port 22
    CanonicalizeHostname no
    HostKeyAlias %s
    HostKeyAlgorithms ssh-ed25519
    Ciphers aes128-gcm@openssh.com
    UserKnownHostsFile "%s"
    StrictHostKeyChecking yes
    UpdateHostKeys no
    CheckHostIP no
    ControlPath none
Match all
`, strings.Join(hosts, ","), OutsideOnly, escape(words.Join(connect...)), User, HostKeyAlias,
		strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(escape(KnownHosts(stateDir))))
}
