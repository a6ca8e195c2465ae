// Package sshblock writes the ssh_config block that sends ssh to the pinned door and the ControlPath,
// and names the marks by which the rest of pinhop recognises that block. It may import config, textfile and words.
package sshblock

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/words"
)

const (
	// InsideVariable is set for whatever pinhop starts. The block does not apply while it is, so
	// that `ssh -G` reports the user's own settings and a ProxyCommand does not come back in.
	InsideVariable = "PINHOP_INSIDE"
	// These Match criteria test for it: in words that every shell reads alike, and in those that
	// save a POSIX shell a process.
	outsideForAny   = `!exec "printenv ` + InsideVariable + `"`
	outsideForPOSIX = `!exec "test $` + InsideVariable + `"`
	// User stands for "the inventory's user". Without it, ssh would send the local user's name,
	// which cannot be told from a user that was asked for.
	User = "pinhop-inventory"
	// HostKeyAlias is the name under which ssh knows the daemon's host key.
	HostKeyAlias = "pinhop-daemon"
)

var (
	eitherTest  = regexp.QuoteMeta(outsideForAny) + "|" + regexp.QuoteMeta(outsideForPOSIX)
	outsideOnly = lazyregexp.New(eitherTest)
	ownTests    = lazyregexp.New(`originalhost \S+ (` + eitherTest + `)( exec "test -O [^"]*")?`)
)

// outsideFor returns the criterion for the shell by which the caller's ssh runs it in each call.
func outsideFor(caller config.Caller) string {
	if slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "zsh"}, filepath.Base(cmp.Or(caller.Getenv("SHELL"), "sh"))) {
		return outsideForPOSIX
	}
	return outsideForAny
}

// Never is what WithoutOwnTests leaves of the block's criteria.
const Never = "!all"

// WithoutOwnTests returns an ssh_config as it reads inside pinhop, where the block's Match lines never hold.
func WithoutOwnTests(text string) string {
	return outsideOnly().ReplaceAllString(ownTests().ReplaceAllString(text, Never), "")
}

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
func Text(hosts, connect []string, caller config.Caller) string {
	escape := strings.NewReplacer("%", "%%").Replace
	quote := func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` }
	match := "Match originalhost " + strings.Join(hosts, ",") + " " + outsideFor(caller)

	folder, exposed := controlFolder(caller)
	prefix := controlPrefix(folder, connect)
	path, guarded := quote(escape(prefix)+controlTokens), ""
	if exposed {
		// ssh does not check whose master it talks to, and anyone could have made this folder first.
		guarded = fmt.Sprintf("%s exec \"test -O %s -a ! -h %[2]s\"\n    ControlPath %s\n", match, folder, path)
		path = "none"
	}
	return fmt.Sprintf(`# Written by "pinhop ssh-config". Put it above other Host and Match lines, since ssh keeps the
# first value that it finds. Write it again when hosts are added; other edits count at once.
%s%s
    ProxyCommand %s --hostname '%%h' -- '%%n' %%p
    HostName %%h
    ProxyUseFdpass no
    User %s
    Port 22
    CanonicalizeHostname no
    HostKeyAlias %s
    HostKeyAlgorithms ssh-ed25519
    KexAlgorithms curve25519-sha256
    Ciphers aes128-gcm@openssh.com
    UserKnownHostsFile %s
    StrictHostKeyChecking yes
    UpdateHostKeys no
    CheckHostIP no
    ControlMaster no
    ControlPersist no
    ControlPath %s
Match all
`, guarded, match, escape(words.Join(connect...)+" "+words.Join("--control", prefix)), User, HostKeyAlias,
		quote(escape(KnownHosts(caller.StateDir()))), path)
}
