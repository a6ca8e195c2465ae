package pool_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fleet"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/resolver"
)

func TestLoginByEachKindOfKey(t *testing.T) {
	for _, kind := range []string{"rsa -b 2048", "rsa -b 2048 -m PEM", "ecdsa", "ecdsa -m PKCS8", "ed25519"} {
		t.Run(kind, func(t *testing.T) {
			b := newBed(t)
			db := b.Start(host{Name: "db"})
			b.Run("sh", "-c", "ssh-keygen -q -N '' -f key -t "+kind+" && mv key.pub "+db.Dir+"/authorized_keys").Succeeds()
			b.Write("hosts", "db ansible_host=<db> ansible_private_key_file=key")
			b.mustMark("db")
			b.Holds(marks{"db": "db"})
		})
	}
}

func TestLoginByCertificate(t *testing.T) {
	b := newBed(t)
	b.Key("ca")
	b.Start(host{Name: "db", Key: "unused", Config: "TrustedUserCAKeys <keys>/ca.pub"})
	b.Write("hosts", "db ansible_host=<db>")
	testbed.Fails(t, b.mark("db"), "permission denied")
	b.Run("ssh-keygen", "-s", "<keys>/ca", "-I", "test", "-n", "<user>", "<keys>/default.pub").Succeeds()
	b.mustMark("db")
}

func TestLoginByAgent(t *testing.T) {
	b := newBed(t)
	b.Start(host{Name: "db", Key: "last", Config: "MaxAuthTries 3"})
	b.agent("few", "last")
	b.agent("many", "k1", "k2", "k3", "k4", "last")
	testbed.Must(t, os.Remove(b.Path("<keys>/last")))
	b.Write("hosts", `
		any ansible_ssh_args='-o IdentityAgent=<dir>/few.agent'
		named ansible_private_key_file=<keys>/last.pub
		only ansible_ssh_args='-o IdentitiesOnly=yes'
		unnamed
		[all:vars]
		ansible_host=<db>
		`)
	b.Setenv("SSH_AUTH_SOCK", "<dir>/many.agent")
	b.mustMark("any", "named")
	testbed.Fails(t, b.mark("only"), "login", "permission denied")
	testbed.Fails(t, b.mark("unnamed"), "login", "Too many authentication failures", "tried agent key")
	b.Holds(marks{"db": "any, named"})
}

func TestAgentIsForwardedOnlyWhereAsked(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.agent("mine", "secret")
	b.Setenv("SSH_AUTH_SOCK", "<dir>/mine.agent")
	b.Write("hosts", "with ansible_ssh_args=-A\nwithout\n[all:vars]\nansible_host=<db>")
	for name, want := range map[string]bool{"with": true, "without": false} {
		listed, err := b.runOn(b.to(name), "ssh-add -L")
		testbed.Must(t, err)
		if got := strings.Contains(listed, strings.TrimSpace(b.Public("secret"))); got != want {
			t.Errorf("%s: ssh-add lists %q", name, listed)
		}
	}
}

func TestPassphraseIsAskedOnceForAll(t *testing.T) {
	b := newBed(t)
	b.Hosts("a", "b")
	b.Run("ssh-keygen", "-q", "-p", "-a", "1", "-N", "sesame", "-f", "<keys>/default").Succeeds()
	b.Write("hosts", "a ansible_host=<a>\nb ansible_host=<b>")
	testbed.Fails(t, b.mark("a"), "it needs a passphrase", "no terminal")
	b.answers = []string{"mistyped", "sesame", "never asked for"}
	b.together(4, "true", "a", "b")
	if len(b.questions) != 2 {
		t.Errorf("asked %q", b.questions)
	}
}

func TestKeyThatOthersCanReadIsNotUsed(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	testbed.Must(t, os.Chmod(b.Path("<keys>/default"), 0o644))
	testbed.Fails(t, b.mark("db"), "chmod 600")
}

// asking starts an embedded host that asks these questions, since sshd would need root and PAM.
func (b *bed) asking(questions, answers []string) *fleet.Host {
	h, err := fleet.Start(fleet.Spec{
		Name: "db", Dir: b.Dir, HostKey: b.Key("host"),
		Challenge: func(ask ssh.KeyboardInteractiveChallenge) error {
			given, err := ask("", "", questions, make([]bool, len(questions)))
			if err == nil && fmt.Sprint(given) != fmt.Sprint(answers) {
				err = errors.New("wrong")
			}
			return err
		},
	}, "127.0.0.1:0")
	testbed.Must(b.T, err)
	b.T.Cleanup(h.Close)
	b.Write("hosts", fmt.Sprintf("db\nknows ansible_password=right\n[all:vars]\nansible_host=127.0.0.1\nansible_port=%d\nansible_host_key_checking=no", h.Port))
	return h
}

func TestPasswordComesFromTheRouteAndACodeFromThePerson(t *testing.T) {
	b := newBed(t)
	db := b.asking([]string{"Password: ", "Code: "}, []string{"right", "123456"})
	testbed.Fails(t, b.mark("knows"), "login", `the server asked "Code: "`)
	b.answers = []string{"123456"}
	b.together(5, "true", "knows")
	if db.Logins() != 1 {
		t.Errorf("%d logins", db.Logins())
	}
}

func TestTypedPasswordDoesNotServeATaskThatHasNone(t *testing.T) {
	b := newBed(t)
	b.asking([]string{"Password: "}, []string{"right"})
	b.answers = []string{"right", "right"}
	_, err := b.runOn(b.remote(resolver.Request{Name: "db", Purpose: resolver.ForSSH}), "true")
	testbed.Must(t, err)
	testbed.Fails(t, b.mark("db"), "permission denied")
}

// Without PAM, sshd offers keyboard-interactive and has nothing to ask. Each try counts towards MaxAuthTries.
func TestServerWithoutQuestionsLeavesATryForThePassword(t *testing.T) {
	b := newBed(t)
	b.Start(host{Name: "db", Key: "other", Config: "UsePAM no\nKbdInteractiveAuthentication yes\nPasswordAuthentication yes\nMaxAuthTries 3"})
	b.Write("hosts", "db ansible_host=<db>")
	_, err := b.runOn(b.remote(resolver.Request{Name: "db", Purpose: resolver.ForSSH}), "true")
	testbed.Fails(t, err, "password, typed: there is no terminal")
}

func TestNobodyIsAskedAgainOnceTheServerHasHungUp(t *testing.T) {
	b := newBed(t)
	db := b.Start(host{Name: "db", Key: "other", Config: "PasswordAuthentication yes"})
	b.Write("hosts", "db ansible_host=<db>")
	h, asked := b.remote(resolver.Request{Name: "db", Purpose: resolver.ForSSH}), 0
	h.Asker.Ask = func(context.Context, string, bool) (string, error) {
		asked++
		db.Cut() // as at the end of LoginGraceTime
		return "too late", nil
	}
	_, err := b.runOn(h, "true")
	if testbed.Fails(t, err, "the server ended the login"); asked != 1 {
		t.Errorf("asked %d times", asked)
	}
}

func TestFailureNamesTheHopAndTheStep(t *testing.T) {
	b := newBed(t)
	b.Hosts("gate", "db")
	b.Start(host{Name: "closed", Config: "AllowTcpForwarding no"})
	b.Start(host{Name: "locked", Key: "other"})
	b.Start(host{Name: "stranger", Unknown: true})
	b.Start(host{Name: "full", Config: "MaxSessions 0"})
	for settings, says := range map[string][]string{
		"ansible_host=<nowhere>":                               {`cannot reach "x": connect: <nowhere>:<port>: connection refused`, "the address is from hosts:1"},
		"ansible_host=<locked>":                                {`cannot reach "x": login: <user>@<locked>`, "tried key <keys>/default", "hint:"},
		"ansible_host=<stranger>":                              {`cannot reach "x": host key`, "looked in <home>/known_hosts"},
		"ansible_host=<full>":                                  {`cannot reach "x": session`, "MaxSessions"},
		"ansible_host=<nowhere> ansible_ssh_args=-J<gate>":     {`cannot reach "x": connect: <nowhere>:<port> from "<gate>"`, "refused"},
		"ansible_host=<db> ansible_ssh_args=-J<nowhere>":       {`jump host "<nowhere>": connect`},
		"ansible_host=<db> ansible_ssh_args=-J<gate>,<locked>": {`jump host "<locked>": login`},
		"ansible_host=<db> ansible_ssh_args=-J<stranger>,<gate> ansible_host_key_checking=no": {`jump host "<stranger>": host key`},
		"ansible_host=<db> ansible_ssh_args=-J<closed>":                                       {"does not allow it", "AllowTcpForwarding"},
		`ansible_ssh_args='-o ProxyCommand="ls /no/tunnel"'`:                                  {"the ProxyCommand from hosts:1 failed", "/no/tunnel"},
	} {
		b.Write("hosts", "x "+settings)
		for i := range says {
			says[i] = b.Text(says[i])
		}
		testbed.Fails(t, b.mark("x"), says...)
	}
	b.Holds(nil)
}

func TestEachAddressIsTriedUntilOneAnswers(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.DNS("db. A <nowhere>", "db. A <db>")
	b.Write("pinhop.yaml", "inventory: hosts\ndns: {servers: '<dns>'}")
	b.Write("hosts", "db")
	b.mustMark("db")
	b.Holds(marks{"db": "db"})
}
