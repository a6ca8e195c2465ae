package pool

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// revocations is a RevokedHostKeys file: public keys, one on a line, or a key revocation list as
// OpenSSH's PROTOCOL.krl describes it.
type revocations struct {
	keys         map[string]bool // as on the wire, or the SHA-1 or SHA-256 of that
	certificates []revokedCertificates
}

type revokedCertificates struct {
	authority []byte // empty for any
	has       func(*ssh.Certificate) bool
}

// readRevocations fails on a file that is missing or damaged, so that, as with ssh, no host is accepted.
func readRevocations(path string) (*revocations, error) {
	data, err := textfile.Bytes(path)
	if err != nil {
		return nil, fault.At(path, "cannot read the RevokedHostKeys: %v", textfile.Reason(err))
	}
	r := &revocations{keys: map[string]bool{}}
	if list, found := bytes.CutPrefix(data, []byte("SSHKRL\n\x00")); found {
		if !r.readList(list) {
			return nil, fault.At(path, "the key revocation list is damaged, or of a later version")
		}
		return r, nil
	}
	for i, line := range strings.Split(string(data), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key := parsePublicKey([]byte(line))
		if key == nil {
			return nil, fault.At(value.Pos{File: path, Line: i + 1}, "RevokedHostKeys: expected a public key")
		}
		r.keys[string(plainKey(key).Marshal())] = true
	}
	return r, nil
}

func (r *revocations) has(key ssh.PublicKey) bool {
	blob := plainKey(key).Marshal()
	short, long := sha1.Sum(blob), sha256.Sum256(blob)
	if r.keys[string(blob)] || r.keys[string(short[:])] || r.keys[string(long[:])] {
		return true
	}
	certificate, ok := key.(*ssh.Certificate)
	return ok && (r.has(certificate.SignatureKey) || slices.ContainsFunc(r.certificates, func(c revokedCertificates) bool {
		return (len(c.authority) == 0 || bytes.Equal(c.authority, certificate.SignatureKey.Marshal())) && c.has(certificate)
	}))
}

func readString(from, to *cryptobyte.String) bool {
	var size uint32
	return from.ReadUint32(&size) && from.ReadBytes((*[]byte)(to), int(size))
}

// readSections reports whether read took each section to its end.
func readSections(from cryptobyte.String, read func(kind uint8, section *cryptobyte.String) bool) bool {
	for !from.Empty() {
		var kind uint8
		var section cryptobyte.String
		if !from.ReadUint8(&kind) || !readString(&from, &section) {
			return false
		}
		for !section.Empty() {
			if !read(kind, &section) {
				return false
			}
		}
	}
	return true
}

// skipExtension reports whether an extension is one that a reader may pass over.
func skipExtension(section *cryptobyte.String) bool {
	var name, content cryptobyte.String
	var critical uint8
	return readString(section, &name) && section.ReadUint8(&critical) && readString(section, &content) && critical == 0
}

func (r *revocations) readList(list cryptobyte.String) bool {
	const certificates, keys, sha1Hashes, sha256Hashes, extension = 1, 2, 3, 5, 255
	var version uint32
	var text cryptobyte.String
	return list.ReadUint32(&version) && version == 1 && list.Skip(3*8) && readString(&list, &text) && readString(&list, &text) &&
		readSections(list, func(kind uint8, section *cryptobyte.String) bool {
			var first cryptobyte.String
			switch kind {
			case keys, sha1Hashes, sha256Hashes:
				ok := readString(section, &first)
				r.keys[string(first)] = true
				return ok
			case certificates:
				return readString(section, &first) && readString(section, &text) &&
					readSections(*section, func(kind uint8, part *cryptobyte.String) bool { return r.readCertificates(first, kind, part) }) &&
					section.Skip(len(*section))
			}
			return kind == extension && skipExtension(section)
		})
}

func (r *revocations) readCertificates(authority []byte, kind uint8, part *cryptobyte.String) (ok bool) {
	const serials, serialRange, serialBitmap, keyIDs, extension = 0x20, 0x21, 0x22, 0x23, 0x39
	var low, high uint64
	var text cryptobyte.String
	var has func(*ssh.Certificate) bool
	switch kind {
	case serials:
		ok, has = part.ReadUint64(&low), func(c *ssh.Certificate) bool { return c.Serial == low }
	case serialRange:
		ok, has = part.ReadUint64(&low) && part.ReadUint64(&high), func(c *ssh.Certificate) bool { return low <= c.Serial && c.Serial <= high }
	case serialBitmap:
		ok = part.ReadUint64(&low) && readString(part, &text)
		bits := new(big.Int).SetBytes(text)
		has = func(c *ssh.Certificate) bool {
			return c.Serial >= low && c.Serial-low < uint64(bits.BitLen()) && bits.Bit(int(c.Serial-low)) == 1
		}
	case keyIDs:
		ok, has = readString(part, &text), func(c *ssh.Certificate) bool { return c.KeyId == string(text) }
	default:
		return kind == extension && skipExtension(part)
	}
	r.certificates = append(r.certificates, revokedCertificates{authority, has})
	return ok
}
