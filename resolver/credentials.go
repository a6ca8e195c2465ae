package resolver

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

func (b *hopBuilder) credentials() (err error) {
	if b.tunnelsTo(b.spec) {
		return nil
	}
	login := &b.Login
	login.Batch = b.values.yes("batchmode")
	login.AskPassword, login.OnlyKeyFiles = !login.Batch, b.values.yes("identitiesonly")
	login.Methods = slices.DeleteFunc(b.methods(), func(method string) bool { return method == "gssapi-with-mic" })
	if login.System, err = b.systemSSH(); err != nil {
		return err
	}

	b.From["key"] = b.source("identityfile")
	if login.KeyFiles, err = b.existingFiles("identityfile", "key"); err != nil {
		return err
	}
	if login.Certificates, err = b.existingFiles("certificatefile", "certificate"); err != nil {
		return err
	}
	if login.Agent, err = b.agentSocket(cmp.Or(b.values.one("identityagent"), "SSH_AUTH_SOCK")); err != nil {
		return err
	}
	if login.Agent != "" {
		b.From["agent"] = b.source("identityagent")
	}
	if forward := b.values.one("forwardagent"); !b.spec.jump && forward != "" {
		if on, isBool := value.Bool(forward); on {
			b.ForwardAgent = login.Agent
		} else if !isBool {
			b.ForwardAgent, err = b.agentSocket(forward)
		}
	}
	b.Algorithms = Algorithms{
		Ciphers: b.ciphers(), MACs: b.values.list("macs"), KeyExchanges: b.values.list("kexalgorithms"),
		HostKeys: b.values.list("hostkeyalgorithms"), UserKeys: b.values.list("pubkeyacceptedalgorithms"),
		CASignatures: b.values.list("casignaturealgorithms"), MinRSABits: b.number("requiredrsasize"),
	}
	return err
}

var methodOptions = map[string]string{
	"gssapi-with-mic": "gssapiauthentication", "publickey": "pubkeyauthentication",
	"keyboard-interactive": "kbdinteractiveauthentication", "password": "passwordauthentication",
}

// methods returns the login methods that are on, in ssh's order.
func (b *hopBuilder) methods() (on []string) {
	order := b.values.list("preferredauthentications")
	if order == nil {
		order = []string{"gssapi-with-mic", "publickey", "keyboard-interactive", "password"}
	}
	for _, method := range order {
		setting := b.values.one(methodOptions[method])
		// PubkeyAuthentication has more values than yes and no.
		if truth, isBool := value.Bool(setting); setting != "" && (truth || !isBool) {
			on = appendNew(on, method)
		}
	}
	return on
}

// existingFiles returns the files that an option lists. Like ssh, it passes over those that
// ssh_config names in vain; one that was named for this very host must be there.
func (b *hopBuilder) existingFiles(key, what string) ([]string, error) {
	var paths []string
	for _, written := range b.values[key] {
		if written == "none" {
			continue
		}
		path, err := b.expandPath(written, b.source(key))
		if err != nil {
			return nil, err
		}
		_, err = os.Stat(path)
		if _, publicErr := os.Stat(path + ".pub"); err == nil || errors.Is(err, fs.ErrNotExist) && publicErr == nil {
			paths = appendNew(paths, path) // with only the public half here, an agent may hold the other
			continue
		}
		for _, o := range b.spec.args.options {
			if o.key == key && o.text() == written {
				return nil, fault.At(o.by.Source, "cannot read the %s file %q of %q: %v", what, path, b.Name, textfile.Reason(err)).
					WithHint("correct the path; a relative one starts from the folder where the command runs")
			}
		}
	}
	return paths, nil
}

func (b *hopBuilder) agentSocket(written string) (string, error) {
	switch {
	case written == "none":
		return "", nil
	case written == "SSH_AUTH_SOCK" || strings.HasPrefix(written, "$") && !strings.HasPrefix(written, "${"):
		if socket := b.cfg.Caller.Getenv(strings.TrimPrefix(written, "$")); socket != "" {
			return b.absolute(socket), nil
		}
		return "", nil
	}
	return b.expandPath(written, b.source("identityagent"))
}

// ciphers keeps an order that the user chose. In ssh's own, those that this CPU accelerates go first.
func (b *hopBuilder) ciphers() []string {
	ciphers := b.values.list("ciphers")
	if b.values.one("ciphers") == b.defaults.one("ciphers") && (cpu.X86.HasAES && cpu.X86.HasPCLMULQDQ || cpu.ARM64.HasAES && cpu.ARM64.HasPMULL) {
		rank := map[string]int{"aes128-gcm@openssh.com": -2, "aes256-gcm@openssh.com": -1}
		slices.SortStableFunc(ciphers, func(a, b string) int { return rank[a] - rank[b] })
	}
	return ciphers
}
