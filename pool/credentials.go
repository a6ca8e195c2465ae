package pool

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/resolver"
)

// keyring reads keys, and keeps what a passphrase or a PIN has unlocked until the daemon exits.
type keyring struct {
	files *stamp.Cache[*keyFile]

	unlocking chan struct{} // held while a passphrase is asked for, so that it is asked once
	unlocked  sync.Map      // keyFile.digest to ssh.Signer
	proven    sync.Map      // a secretSlot to the answer that the system's ssh took
	wrong     sync.Map      // has each secretSlot for which it did not take one
}

func newKeyring() *keyring {
	return &keyring{files: stamp.NewCache[*keyFile](1024), unlocking: make(chan struct{}, 1)}
}

// credentials are the keys that one request can offer at one hop.
type credentials struct {
	files        []*keyFile
	certificates []ssh.PublicKey
	inAgent      []agentKey
	problems     []string

	id    identity
	viaID identity // of the hop before, if there is one
}

// gather reads the keys that login names as they are now.
func (k *keyring) gather(login resolver.Login) *credentials {
	creds := new(credentials)
	if login.Key != "" {
		creds.files = append(creds.files, parseKey("from ansible_private_key", []byte(login.Key)))
	}
	for _, path := range login.KeyFiles {
		file, _ := k.files.Get(path, func(read *stamp.Set) (*keyFile, error) { return readKey(path, read), nil })
		if creds.files = append(creds.files, file); file.certificate != nil {
			creds.addCertificate(file.certificate)
		}
	}
	for _, path := range login.Certificates {
		if certificate := readPublicKey(path); certificate != nil {
			creds.addCertificate(certificate)
		} else {
			creds.problems = append(creds.problems, "certificate "+path+": unreadable")
		}
	}
	if login.Agent != "" {
		var err error
		if creds.inAgent, err = listAgent(login.Agent); err != nil {
			creds.problems = append(creds.problems, fmt.Sprintf("agent %s: %v", login.Agent, reason(err)))
		}
	}
	if login.OnlyKeyFiles {
		creds.inAgent = slices.DeleteFunc(creds.inAgent, func(a agentKey) bool {
			return creds.fileFor(a.public) == nil || isCertificate(a.public) && !hasKey(creds.certificates, a.public)
		})
	}
	return creds
}

func (c *credentials) addCertificate(certificate ssh.PublicKey) {
	if !hasKey(c.certificates, certificate) {
		c.certificates = append(c.certificates, certificate)
	}
}

func (c *credentials) fileFor(key ssh.PublicKey) *keyFile {
	for _, file := range c.files {
		if file.public != nil && sameKey(file.public, plainKey(key)) {
			return file
		}
	}
	return nil
}

func (c *credentials) agentHas(key ssh.PublicKey) bool {
	return key != nil && slices.ContainsFunc(c.inAgent, func(a agentKey) bool { return sameKey(a.public, key) })
}

// fingerprints returns what these credentials can prove, wherever their files are. The order
// counts, since a server may give each key other rights and takes the first that fits.
func (c *credentials) fingerprints() []string {
	var all []string
	add := func(fingerprint string) {
		if !slices.Contains(all, fingerprint) {
			all = append(all, fingerprint)
		}
	}
	for _, file := range c.files {
		if file.signer != nil || c.agentHas(file.public) {
			add(ssh.FingerprintSHA256(file.public))
		} else if file.encrypted != nil || file.foreign {
			add(fmt.Sprintf("encrypted %x", file.digest))
		}
	}
	for _, certificate := range c.certificates {
		add(ssh.FingerprintSHA256(certificate))
	}
	for _, key := range c.inAgent {
		add(ssh.FingerprintSHA256(key.public))
	}
	return all
}
