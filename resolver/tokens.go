package resolver

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/pinhop/pinhop/internal/lazyregexp"
)

var (
	token       = lazyregexp.New(`%.?`)
	envVariable = lazyregexp.New(`\$\{[^}]*\}`)
)

// expandTokens replaces ssh_config's % tokens. Host is what %h stands for.
func (b *hopBuilder) expandTokens(text, host, source string) (string, error) {
	if !strings.Contains(text, "%") {
		return text, nil
	}
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	port := strconv.Itoa(b.Port)
	tokens := map[string]string{
		"%%": "%", "%h": host, "%n": b.spec.host.Value, "%p": port, "%r": b.User,
		"%d": b.sshHome(), "%i": strconv.Itoa(os.Getuid()), "%u": account().Username, "%l": local, "%L": short,
		"%k": cmp.Or(b.values.one("hostkeyalias"), b.spec.host.Value), "%j": b.values.one("proxyjump"),
		"%C": fmt.Sprintf("%x", sha1.Sum([]byte(local+host+port+b.User))),
	}
	var err error
	text = token().ReplaceAllStringFunc(text, func(name string) string {
		expansion, known := tokens[name]
		if !known {
			err = about(source, "unknown token %q in an ssh option for %q", name, b.Name).WithHint("write %%%% for a percent sign")
		}
		return expansion
	})
	return text, err
}

// expandPath expands ~, tokens and ${VARIABLES} as ssh does, and makes the result absolute.
func (b *hopBuilder) expandPath(written, source string) (string, error) {
	path, err := b.expandTokens(written, b.values.one("hostname"), source)
	if err != nil {
		return "", err
	}
	path = envVariable().ReplaceAllStringFunc(path, func(name string) string { return b.cfg.Caller.Getenv(name[2 : len(name)-1]) })
	if rest, found := strings.CutPrefix(path, "~"); found {
		owner, rest, _ := strings.Cut(rest, "/")
		if owner == "" {
			path = b.sshHome() + "/" + rest
		} else if other, err := user.Lookup(owner); err == nil {
			path = other.HomeDir + "/" + rest
		}
	}
	return b.absolute(path), nil
}
