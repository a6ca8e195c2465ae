package inventory

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/lazyregexp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// Hidden stands for a secret in what is printed.
const Hidden = "********"

var secretName = lazyregexp.New(`(?i)password|passwd|passphrase|secret|token|(^|_)(pass|pw|(private|api|access)_?keys?)$`)

// IsSecret reports whether a definition is in an encrypted file, or is named like a password.
func (v *View) IsSecret(e value.Entry) bool {
	return v.sealed[e.Pos.File] || secretName().MatchString(e.Name())
}

// noteSecrets records those in a variable that a template reads, at any depth.
func (v *View) noteSecrets(e value.Entry) {
	if v.IsSecret(e) {
		value.Convert(e.Value, func(leaf any) any {
			v.secrets = append(v.secrets, leaf)
			return leaf
		})
		return
	}
	m, _ := e.Value.(*value.Map)
	for _, member := range m.Entries() {
		v.noteSecrets(member)
	}
	items, _ := value.Items(e.Value)
	for _, item := range items {
		v.noteSecrets(value.Entry{Key: "", Value: item})
	}
}

// withoutSecrets takes out of a template's error what it could have quoted: a secret that served as
// a key or a file's name, and the text of an encrypted file.
func (v *View) withoutSecrets(err error) error {
	var said *fault.Error
	if !errors.As(err, &said) {
		return err
	}
	for name, sealed := range v.sealed {
		if rest, found := strings.CutPrefix(said.Summary, name+":"); found && sealed && len(said.Details) > 0 {
			line, _, _ := strings.Cut(rest, ":")
			return fault.At(name+":"+line, "a template in this vault cannot be rendered").WithHint("if it is meant as text, mark it !unsafe")
		}
	}
	for _, secret := range v.secrets {
		for _, mark := range []string{`"`, "'"} {
			said.Summary = strings.ReplaceAll(said.Summary, mark+value.Str(secret)+mark, Hidden)
		}
	}
	return said
}

// HoldsSecret reports whether a definition, at any depth, has a vault or something named like a password.
func HoldsSecret(e value.Entry) bool {
	_, vaulted := e.Value.(value.Vaulted)
	m, _ := e.Value.(*value.Map)
	items, _ := value.Items(e.Value)
	return vaulted || secretName().MatchString(e.Name()) || slices.ContainsFunc(m.Entries(), HoldsSecret) ||
		slices.ContainsFunc(items, func(item any) bool { return HoldsSecret(value.Entry{Key: "", Value: item}) })
}

// IsSealed reports whether a file, named from a folder, is a vault.
func IsSealed(dir, name string) bool {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, err := textfile.Read(name, name)
	return err == nil && value.IsVault(text)
}
