package pool

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/resolver"
)

// Matching is done here because the knownhosts package differs from OpenSSH on letter case, on
// patterns with other ports and on certificates, and cannot say which key types a host has.

const (
	markerAuthority = "@cert-authority"
	markerRevoked   = "@revoked"
)

// knownHostsFile is a file as it was at one time: the first so many lines of an index.
type knownHostsFile struct {
	index   *knownIndex
	lines   int
	revoked *revocations // in place of those, for RevokedHostKeys
}

type knownHost struct {
	marker string
	names  []string    // or patterns
	hashed *hashedName // in place of names
	key    ssh.PublicKey
	pos    value.Pos
}

type keyStatus int

const (
	keyUnknown keyStatus = iota
	keyKnown
	keyChanged
	keyRevoked
)

// verdict is what some known_hosts files say of a key.
type verdict struct {
	status keyStatus
	name   string
	pos    value.Pos
	files  []*knownHostsFile
}

// knownHostsFiles returns the files as they are now. RevokedHostKeys, if set, is the last.
func (p *Pool) knownHostsFiles(keys resolver.HostKeys) ([]*knownHostsFile, error) {
	files := make([]*knownHostsFile, len(keys.Files))
	for i, name := range keys.Files {
		var err error
		files[i], err = p.knownHosts.Get(name, func(read *stamp.Set) (*knownHostsFile, error) {
			read.Add(name)
			data, err := os.ReadFile(name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, fault.At(name, "cannot read the known hosts: %v", textfile.Reason(err))
			}
			return p.parseKnownHosts(data, name), nil
		})
		if err != nil {
			return nil, err
		}
	}
	if keys.Revoked == "" {
		return files, nil
	}
	list, err := p.knownHosts.Get("revoked\x00"+keys.Revoked, func(read *stamp.Set) (*knownHostsFile, error) {
		read.Add(keys.Revoked)
		revoked, err := readRevocations(keys.Revoked)
		return &knownHostsFile{revoked: revoked}, err
	})
	if err != nil {
		return nil, err
	}
	return append(files, list), nil
}

// parseKnownHosts reads only what has been added to a file since the last time, if nothing else has changed.
func (p *Pool) parseKnownHosts(data []byte, path string) *knownHostsFile {
	if index, ok := p.knownIndexes.Get(path); ok {
		if file := index.extend(data, path); file != nil {
			return file
		}
	}
	index := newKnownIndex()
	file := index.extend(data, path)
	p.knownIndexes.Add(path, index)
	return file
}

// parseKnownHost returns nil for a line that it cannot read, which OpenSSH passes over.
func parseKnownHost(line string) *knownHost {
	entry, fields := new(knownHost), strings.Fields(line)
	if len(fields) > 0 && fields[0][0] == '@' {
		entry.marker, fields = fields[0], fields[1:]
	}
	if len(fields) < 3 || fields[0][0] == '#' {
		return nil
	}
	blob, err := base64.StdEncoding.DecodeString(fields[2])
	if err != nil {
		return nil
	}
	if entry.key, err = ssh.ParsePublicKey(blob); err != nil {
		return nil
	}
	if hashed, found := strings.CutPrefix(fields[0], "|1|"); found {
		salt, sum, _ := strings.Cut(hashed, "|")
		entry.hashed = new(hashedName)
		entry.hashed.salt, _ = base64.StdEncoding.DecodeString(salt) // a damaged hash matches nothing
		entry.hashed.sum, _ = base64.StdEncoding.DecodeString(sum)
	} else {
		entry.names = strings.Split(strings.ToLower(fields[0]), ",")
	}
	return entry
}

// onlyWildcards makes an OpenSSH pattern, where only * and ? are special, into one for path.Match.
var onlyWildcards = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

// hashedName keeps its keyed hash, since every name of a fleet is tried against it.
type hashedName struct {
	salt, sum []byte

	mu      sync.Mutex
	mac     hash.Hash
	scratch []byte
}

func (h *hashedName) matches(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.mac == nil {
		h.mac = hmac.New(sha1.New, h.salt)
	} else {
		h.mac.Reset()
	}
	h.scratch = append(h.scratch[:0], name...)
	h.mac.Write(h.scratch)
	h.scratch = h.mac.Sum(h.scratch[:0])
	return hmac.Equal(h.scratch, h.sum)
}

func (e *knownHost) matches(name string) bool {
	if e.names == nil {
		return e.hashed.matches(name)
	}
	matched := false
	for _, pattern := range e.names {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if ok, _ := path.Match(onlyWildcards.Replace(pattern), name); ok && negated {
			return false
		} else if ok {
			matched = true
		}
	}
	return matched
}

func matching(files []*knownHostsFile, name string) []*knownHost {
	var found []*knownHost
	for _, file := range files {
		if file.index != nil {
			found = append(found, file.index.find(name, file.lines)...)
		}
	}
	return found
}

func withoutPort(name string) string {
	if host, _, found := strings.Cut(name, "]:"); found {
		return host[1:]
	}
	return name
}

// lookupNames returns a host's names, and then those without their port, which OpenSSH also tries.
func lookupNames(keys resolver.HostKeys) []string {
	names := slices.Clone(keys.Names)
	for _, name := range keys.Names {
		if bare := withoutPort(name); bare != name {
			names = append(names, bare)
		}
	}
	return names
}

// consult returns what known_hosts says of a key. If the files are those behind before, so is the answer.
func (p *Pool) consult(hop *resolver.Hop, key ssh.PublicKey, before verdict) (verdict, error) {
	files, err := p.knownHostsFiles(hop.HostKeys)
	if err != nil || before.files != nil && slices.Equal(files, before.files) {
		return before, err
	}
	if path := hop.HostKeys.Revoked; path != "" && files[len(files)-1].revoked.has(key) {
		return verdict{status: keyRevoked, pos: value.Pos{File: path}, files: files}, nil
	}
	for i, name := range lookupNames(hop.HostKeys) {
		v := judgeBy(matching(files, name), name, key, hop.Algorithms.CASignatures)
		// Another key under the name without its port is another server's, and says nothing.
		if v.status != keyUnknown && (v.status != keyChanged || i < len(hop.HostKeys.Names)) {
			v.files = files
			return v, nil
		}
	}
	return verdict{files: files}, nil
}

func judgeBy(entries []*knownHost, name string, key ssh.PublicKey, caSignatures []string) verdict {
	certificate, _ := key.(*ssh.Certificate)
	v := verdict{name: name}
	for _, e := range entries {
		signed := certificate != nil && sameKey(e.key, certificate.SignatureKey)
		switch {
		case e.marker == markerRevoked && (signed || sameKey(e.key, plainKey(key))):
			return verdict{status: keyRevoked, name: name, pos: e.pos}
		case e.marker == markerAuthority && signed && certifies(certificate, withoutPort(name), caSignatures),
			e.marker == "" && sameKey(e.key, plainKey(key)):
			v.status, v.pos = keyKnown, e.pos
		case e.marker == "" && v.status == keyUnknown:
			v.status, v.pos = keyChanged, e.pos
		}
	}
	return v
}

func certifies(certificate *ssh.Certificate, host string, caSignatures []string) bool {
	i := slices.IndexFunc(certificate.ValidPrincipals, func(pattern string) bool {
		matches, _ := path.Match(onlyWildcards.Replace(pattern), host) // it cannot be malformed
		return matches
	})
	return i >= 0 && certificate.CertType == ssh.HostCert &&
		new(ssh.CertChecker).CheckCert(certificate.ValidPrincipals[i], certificate) == nil &&
		(caSignatures == nil || slices.Contains(caSignatures, certificate.Signature.Format))
}

func recordHostKey(keys resolver.HostKeys, key ssh.PublicKey) error {
	if keys.Record == "" {
		return nil
	}
	name := keys.Names[0]
	if keys.Hash {
		name = knownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if err := os.Mkdir(filepath.Dir(keys.Record), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.OpenFile(keys.Record, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		last := make([]byte, 1)
		if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			line = "\n" + line
		}
	}
	n, err := file.WriteString(line)
	if err != nil && n > 0 { // on a full disk, half a key would stand for a changed one
		if end, err := file.Seek(0, io.SeekCurrent); err == nil {
			_ = file.Truncate(end - int64(n))
		}
	}
	return errors.Join(err, file.Close())
}
