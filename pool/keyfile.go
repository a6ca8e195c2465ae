package pool

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
)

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
