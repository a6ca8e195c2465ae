package resolver

import (
	"maps"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/program"
)

// riskyOptions load a library, or give a host the user's Kerberos ticket.
var riskyOptions = map[string]string{
	"pkcs11provider": "a PKCS11Provider", "securitykeyprovider": "a SecurityKeyProvider",
	"gssapidelegatecredentials": "GSSAPIDelegateCredentials",
}

// systemSSH gathers what only the system's ssh can carry out. Whether a login needs any of it shows
// only at the server.
func (b *hopBuilder) systemSSH() (*SystemSSH, error) {
	path := program.Find(b.cfg.Caller, "ssh")
	// The option got this name in 8.5, along with the KnownHostsCommand through which the pins are checked.
	if path == "" || b.values.one("pubkeyacceptedalgorithms") == "" {
		return nil, b.withoutSystemSSH()
	}
	system := &SystemSSH{Program: path, Env: b.cfg.Caller.Env, Methods: b.methods(), Options: map[string]string{}}
	for key := range b.values {
		setting := b.values.one(key)
		if sshOptions[key].treatment != bySystem || setting == b.defaults.one(key) || setting == "none" {
			continue
		}
		if o, _ := b.spec.args.first(key); o.by.Untrusted && riskyOptions[key] != "" {
			return nil, program.Untrusted(riskyOptions[key]).At(o.by.Source)
		}
		if strings.HasSuffix(key, "provider") && strings.Contains(setting, "/") {
			setting = b.absolute(setting)
		}
		system.Options[sshOptions[key].name], b.From[sshOptions[key].name] = setting, b.source(key)
	}
	system.KeysFirst = b.values.one("preferredauthentications") == "" && !b.values.yes("gssapidelegatecredentials")
	return system, nil
}

// withoutSystemSSH refuses a token that was named for this very host, and lists the rest as having no effect.
func (b *hopBuilder) withoutSystemSSH() error {
	for _, key := range slices.Sorted(maps.Keys(sshOptions)) {
		o, given := b.spec.args.first(key)
		switch info := sshOptions[key]; {
		case info.treatment != bySystem:
		case given && key == "pkcs11provider" && o.text() != "none":
			return about(o.by.Source, "the PKCS11Provider of %q needs the ssh of OpenSSH 8.5 or later on PATH", b.Name).
				WithHint("or load the token into ssh-agent with `ssh-add -s`, and remove this setting")
		case given || b.source(key) != "default":
			b.noEffect(info.name, b.source(key))
		}
	}
	return nil
}
