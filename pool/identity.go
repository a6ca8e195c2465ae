package pool

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/resolver"
)

// identity is a digest of everything that decides where a session lands and with what rights.
// Two requests may share a connection only if theirs are equal.
type identity [sha256.Size]byte

// identify returns hop's identity and the credentials that went into it, which are the ones that
// a login for that identity must use.
func (p *Pool) identify(hop *resolver.Hop) (identity, *credentials) {
	digest := sha256.New()
	add := func(parts ...any) { fmt.Fprintf(digest, "%#v\n", parts) }

	creds := p.keys.gather(hop.Login)
	if hop.Via != nil {
		creds.viaID, _ = p.identify(hop.Via)
		add(creds.viaID)
	}
	if command := hop.Command; command != nil {
		add(string(command.Line), command.Dir, lastingEnv(command.Env))
	}
	add(slices.Sorted(slices.Values(hop.Addresses)), hop.Port, hop.Bind, hop.User)

	login := hop.Login
	add(creds.fingerprints(), login.Methods, string(login.Password), string(login.Passphrase), login.Batch)

	keys := hop.HostKeys
	add(keys.Policy, keys.Names, keys.Files, hop.Algorithms, hop.ForwardAgent)
	return identity(digest.Sum(nil)), creds
}

// lastingEnv returns an environment without what varies from one shell, terminal or run to the next.
func lastingEnv(env []string) []string {
	names := strings.Fields(`_ PWD OLDPWD SHLVL TERM COLORTERM COLUMNS LINES LS_COLORS PS1 GPG_TTY WINDOWID STY WINDOW
		SSH_TTY SSH_CLIENT SSH_CONNECTION INVOCATION_ID JOURNAL_STREAM ANSIBLE_BECOME_PLUGINS ANSIBLE_CALLBACK_PLUGINS`)
	prefixes := strings.Fields(`PINHOP_WRAP TERM_ TMUX XDG_SESSION_ ITERM_ KITTY_ VSCODE_ GNOME_TERMINAL_ KONSOLE_ WEZTERM_`)
	lasting := slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name) || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
	})
	slices.Sort(lasting)
	return lasting
}
