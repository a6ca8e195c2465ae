package pool

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/resolver"
)

const agentPatience = 5 * time.Second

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

// keyFile is a private key, or as much of one as is at hand.
type keyFile struct {
	name        string
	public      ssh.PublicKey // nil if it cannot be had without the passphrase
	certificate ssh.PublicKey
	signer      ssh.Signer
	encrypted   []byte
	foreign     bool // only the system's ssh can sign with it
	digest      [sha256.Size]byte
	problem     error // why it cannot sign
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

type agentKey struct {
	public  ssh.PublicKey
	comment string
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

func readKey(path string, read *stamp.Set) *keyFile {
	for _, suffix := range []string{"", ".pub", "-cert.pub"} {
		read.Add(path + suffix)
	}
	file := &keyFile{name: path}
	data, err := os.ReadFile(path)
	if err != nil {
		if file.problem = textfile.Reason(err); !errors.Is(err, fs.ErrNotExist) {
			read.Volatile() // the fault may pass, as a shortage of descriptors does
		}
	} else if file.public = parsePublicKey(data); isCertificate(file.public) { // as in ssh -i signed-cert.pub -i key
		file.certificate, file.public, file.problem = file.public, plainKey(file.public), errors.New("this is a certificate, good only beside its key")
		return file
	} else if file.public != nil {
		file.problem = errors.New("this is a public key, and no agent holds its other half")
	} else if file = parseKey(path, data); exposed(path) {
		file.signer, file.encrypted, file.problem = nil, nil, errors.New("others can read it, so it is not used; chmod 600 it")
	} else if public, foreign := foreignKey(data); foreign {
		file = &keyFile{name: path, public: public, foreign: true, digest: sha256.Sum256(data)}
	}
	if file.public == nil {
		file.public = readPublicKey(path + ".pub")
	}
	if file.certificate = readPublicKey(path + "-cert.pub"); file.public == nil && file.certificate != nil {
		file.public = plainKey(file.certificate)
	}
	return file
}

// foreignKey reports whether data is a private key that OpenSSH can use and the library cannot: a
// security key's, or one that is encrypted in another way. Its public half may be hidden.
func foreignKey(data []byte) (public ssh.PublicKey, foreign bool) {
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, false
	}
	var header struct {
		Cipher, KDF, Options string
		Keys                 uint32
		Public               []byte
		Rest                 []byte `ssh:"rest"`
	}
	if body, found := bytes.CutPrefix(block.Bytes, []byte("openssh-key-v1\x00")); !found || ssh.Unmarshal(body, &header) != nil {
		return nil, block.Type == "ENCRYPTED PRIVATE KEY"
	}
	public, err := ssh.ParsePublicKey(header.Public)
	return public, err == nil && (strings.HasPrefix(public.Type(), "sk-") || !slices.Contains([]string{"none", "aes256-ctr", "aes256-cbc"}, header.Cipher))
}

// exposed is OpenSSH's test for a private key that is not private.
func exposed(path string) bool {
	info, err := os.Stat(path)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() && info.Mode()&fs.FileMode(0o077) != 0
}

func parseKey(name string, data []byte) *keyFile {
	file := &keyFile{name: name}
	var locked *ssh.PassphraseMissingError
	signer, err := ssh.ParsePrivateKey(data)
	switch {
	case err == nil:
		file.signer, file.public = signer, signer.PublicKey()
	case errors.As(err, &locked):
		file.public, file.encrypted, file.digest = locked.PublicKey, data, sha256.Sum256(data)
	default:
		file.problem = fmt.Errorf("not a private key that pinhop can use without an agent (%w)", err)
	}
	return file
}

func readPublicKey(path string) ssh.PublicKey {
	data, _ := os.ReadFile(path) // most are not there
	return parsePublicKey(data)
}

func parsePublicKey(data []byte) ssh.PublicKey {
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

func listAgent(path string) ([]agentKey, error) {
	socket, err := net.DialTimeout("unix", path, agentPatience)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if err := socket.SetDeadline(time.Now().Add(agentPatience)); err != nil {
		return nil, err
	}
	listed, err := agent.NewClient(socket).List()
	var keys []agentKey
	for _, key := range listed {
		if public, err := ssh.ParsePublicKey(key.Blob); err == nil {
			keys = append(keys, agentKey{public, key.Comment})
		}
	}
	return keys, err
}
