package jinja

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"
	"github.com/google/uuid"
	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is built on it

	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/value"
	"github.com/pinhop/pinhop/internal/vault"
)

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "checksum": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha3_256": func() hash.Hash { return sha3.New256() }, "sha3_384": func() hash.Hash { return sha3.New384() },
	"sha3_512": func() hash.Hash { return sha3.New512() },
	"blake2b": func() hash.Hash {
		h, _ := blake2b.New512(nil) // fails only for a key that is too long
		return h
	},
}

func init() {
	filters.add("", builtins{
		"md5|sha1|checksum(s)":     func(a *args) any { return a.digest(a.name) },
		"hash(s, hashtype='sha1')": func(a *args) any { return a.digest(a.text(1)) },
		"to_uuid(s, namespace='361E6D51-FAEC-444A-9079-341386DA8E2E')": func(a *args) any {
			space, err := uuid.Parse(a.text(1))
			a.check(err)
			return uuid.NewSHA1(space, []byte(a.printed(0))).String()
		},
		"password_hash(password, hashtype='sha512', salt=None, salt_size=None, rounds=None, ident=None)": passwordHash,
		"vault(data, secret, salt=None, vault_id='filter_default', wrap_object=False)": func(a *args) any {
			a.require(!a.flag(4), "pinhop does not support wrap_object")
			return vault.Encrypt(a.text(0), a.text(1), a.text(3), a.textOr(2, ""))
		},
		"unvault(data, secret, vault_id='filter_default')": func(a *args) any {
			if !value.IsVault(a.text(0)) {
				return a.v[0]
			}
			text, err := vault.Decrypt(a.text(0), a.text(1))
			a.check(err)
			return text
		},
	})
}

func (a *args) digest(name string) string {
	a.require(hashes[name] != nil, "pinhop does not know the hash %q", name)
	h := hashes[name]()
	a.spend(len(a.printed(0)) / 32)
	h.Write([]byte(a.printed(0)))
	return hex.EncodeToString(h.Sum(nil))
}

var (
	bcryptDigits = base64.NewEncoding("./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").WithPadding(base64.NoPadding)
	saltSyntax   = lazyregexp.New(`^[./0-9A-Za-z]+$`)
)

// passwordHash has passlib's default rounds, as Ansible does where that is installed.
func passwordHash(a *args) any {
	type scheme struct {
		id               string
		new              func() crypt.Crypter
		saltSize, rounds int
	}
	s := map[string]scheme{
		"md5": {"1", md5_crypt.New, 8, 0}, "sha256": {"5", sha256_crypt.New, 16, 535000}, "sha512": {"6", sha512_crypt.New, 16, 656000},
		"bcr": {"2b", nil, 22, 12}, "blo": {"2b", nil, 22, 12},
	}[schemeName().FindString(a.choice(1, "md5 md5_crypt sha256 sha256_crypt sha512 sha512_crypt bcrypt blowfish"))]
	salt, rounds := rand.Text()[:max(1, min(a.wholeOr(3, s.saltSize), s.saltSize))], a.wholeOr(4, s.rounds)
	if a.v[2] != nil {
		salt = a.printed(2)
	}
	a.require(saltSyntax().MatchString(salt) && len(salt) <= s.saltSize, "the salt must be up to %d letters, digits, dots and slashes", s.saltSize)
	if s.new == nil {
		return a.bcrypt(a.textOr(5, s.id), salt, rounds)
	}
	setting := "$" + s.id + "$" + salt
	if s.rounds > 0 && rounds != 5000 {
		a.require(rounds >= 1000 && rounds <= 5_000_000, "rounds must be from 1000 to 5000000")
		setting = fmt.Sprintf("$%s$rounds=%d$%s", s.id, rounds, salt)
	}
	a.require(len(a.printed(0)) <= 4096, "the password is too long")
	a.spend(rounds / 4)
	hashed, err := s.new().Generate([]byte(a.printed(0)), []byte(setting))
	a.check(err)
	return hashed
}

var schemeName = lazyregexp.New(`^(md5|sha\d+|...)`)

// bcrypt is written out because x/crypto's takes no salt, and a task that sets a password must give
// the same hash each time.
func (a *args) bcrypt(ident, salt string, cost int) string {
	raw, err := bcryptDigits.DecodeString(salt)
	a.require(err == nil && len(raw) == 16, "the salt must have 22 characters")
	a.require(cost >= 4 && cost <= 16, "rounds must be from 4 to 16")
	a.require(ident == "2a" || ident == "2b" || ident == "2y", "ident must be 2a, 2b or 2y")
	a.spend(1 << cost * 32)
	key := append([]byte(a.printed(0)), 0)
	key = key[:min(len(key), 72)]
	cipher, err := blowfish.NewSaltedCipher(key, raw)
	a.check(err)
	for range 1 << cost {
		blowfish.ExpandKey(key, cipher)
		blowfish.ExpandKey(raw, cipher)
	}
	text := []byte("OrpheanBeholderScryDoubt")
	for i := range 3 * 64 {
		cipher.Encrypt(text[i/64*8:], text[i/64*8:])
	}
	return fmt.Sprintf("$%s$%02d$%s%s", ident, cost, bcryptDigits.EncodeToString(raw), bcryptDigits.EncodeToString(text[:23]))
}
