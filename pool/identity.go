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

	if system := login.System; system != nil {
		add(system.Methods, system.KeysFirst, system.Options, string(system.PIN), credentialEnv(system))
	}

	keys := hop.HostKeys
	add(keys.Policy, keys.Names, keys.Files, keys.Revoked, hop.Algorithms, hop.ForwardAgent)
	creds.id = identity(digest.Sum(nil))
	return creds.id, creds
}

// credentialEnv returns the variables that can choose the credentials of the system's ssh. There is no
// telling which ones a token's library reads.
func credentialEnv(system *resolver.SystemSSH) []string {
	caller := config.Caller{Env: system.Env}
	if system.Options["PKCS11Provider"] != "" || system.Options["SecurityKeyProvider"] != "" {
		return caller.LastingEnv()
	}
	if !slices.Contains(system.Methods, methodGSSAPI) {
		return nil
	}
	return []string{caller.Getenv("KRB5CCNAME"), caller.Getenv("KRB5_CONFIG"), caller.Getenv("KRB5_CLIENT_KTNAME")}
}
