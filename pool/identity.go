package pool

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/pinhop/pinhop/config"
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
		add(string(command.Line), command.Dir, config.Caller{Env: command.Env}.LastingEnv())
	}
	add(slices.Sorted(slices.Values(hop.Addresses)), hop.Port, hop.Bind, hop.User)

	login := hop.Login
	add(creds.fingerprints(), login.Methods, string(login.Password), string(login.Passphrase), login.Batch)

	keys := hop.HostKeys
	add(keys.Policy, keys.Names, keys.Files, hop.Algorithms, hop.ForwardAgent)
	return identity(digest.Sum(nil)), creds
}
