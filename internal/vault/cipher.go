// Package vault opens and seals Ansible Vault's formats 1.1 and 1.2, and finds the passwords for
// them. It may import program, config and the packages below those.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A vault is a header, $ANSIBLE_VAULT;VERSION;AES256[;LABEL], and then in hex three lines of hex:
// a salt, an HMAC, and the padded text in AES-CTR.
type sealed struct {
	label           string
	salt, mac, data []byte
}

var (
	errDamaged  = errors.New("the vault is damaged")
	errPassword = errors.New("the password does not open the vault")
)

func parse(text string) (sealed, error) {
	header, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	fields := append(strings.Split(strings.TrimSpace(header), ";"), "", "", "")
	if fields[1] != "1.1" && fields[1] != "1.2" || fields[2] != "AES256" {
		return sealed{}, errors.New("the vault is not of the format 1.1 or 1.2, with AES256")
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	var parts [][]byte
	for line := range strings.SplitSeq(string(inner), "\n") {
		part, lineErr := hex.DecodeString(line)
		parts, err = append(parts, part), errors.Join(err, lineErr)
	}
	if err != nil || len(parts) != 3 || len(parts[2]) == 0 {
		return sealed{}, errDamaged
	}
	return sealed{fields[3], parts[0], parts[1], parts[2]}, nil
}

// keys returns what turns text into ciphertext and back, and what signs the ciphertext.
func keys(password string, salt []byte) (turn, sign func([]byte) []byte) {
	key, _ := pbkdf2.Key(sha256.New, password, salt, 10000, 80) // fails only for sizes that these are not
	block, _ := aes.NewCipher(key[:32])
	return func(data []byte) []byte {
			turned := make([]byte, len(data))
			cipher.NewCTR(block, key[64:]).XORKeyStream(turned, data)
			return turned
		}, func(data []byte) []byte {
			mac := hmac.New(sha256.New, key[32:64])
			mac.Write(data)
			return mac.Sum(nil)
		}
}

func (s sealed) open(password string) (string, error) {
	turn, sign := keys(password, s.salt)
	if !hmac.Equal(sign(s.data), s.mac) {
		return "", errPassword
	}
	padded := turn(s.data)
	size := len(padded) - int(padded[len(padded)-1])
	if size < 0 {
		return "", errDamaged
	}
	return string(padded[:size]), nil
}

// Decrypt returns the text in a vault.
func Decrypt(text, password string) (string, error) {
	s, err := parse(text)
	if err != nil {
		return "", err
	}
	return s.open(password)
}

// Encrypt returns a vault. The label and the salt may be empty.
func Encrypt(text, password, label, salt string) string {
	if salt == "" {
		salt = rand.Text()
	}
	turn, sign := keys(password, []byte(salt))
	padding := aes.BlockSize - len(text)%aes.BlockSize
	data := turn(append([]byte(text), bytes.Repeat([]byte{byte(padding)}, padding)...))
	out := []byte("$ANSIBLE_VAULT;1.1;AES256\n")
	if label != "" && label != "default" {
		out = []byte("$ANSIBLE_VAULT;1.2;AES256;" + label + "\n")
	}
	for line := range slices.Chunk(fmt.Appendf(nil, "%x\n%x\n%x", salt, sign(data), data), 40) {
		out = fmt.Appendf(out, "%x\n", line)
	}
	return string(out)
}
