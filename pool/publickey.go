package pool

import (
	"bytes"
	"crypto/rsa"
	"slices"

	"golang.org/x/crypto/ssh"
)

const certificateSuffix = "-cert-v01@openssh.com"

func isCertificate(key ssh.PublicKey) bool {
	_, is := key.(*ssh.Certificate)
	return is
}

// plainKey returns the key inside a certificate, or key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return sameKey(other, key) })
}

// rsaBits returns zero for a key of another type.
func rsaBits(key ssh.PublicKey) int {
	if key, ok := plainKey(key).(ssh.CryptoPublicKey); ok {
		if key, ok := key.CryptoPublicKey().(*rsa.PublicKey); ok {
			return key.N.BitLen()
		}
	}
	return 0
}

func parsePublicKey(data []byte) ssh.PublicKey {
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}
