package pool_test

import (
	"net"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/pinhop/pinhop/internal/testbed"
)

func (b *bed) ahead(name string) {
	h := b.to(name)
	b.LoginAhead(b.T.Context(), h.Route.Target, h.Asker)
}

func TestRejectedLoginsAheadEarnNoPause(t *testing.T) {
	b := newBed(t)
	b.picky("db")
	b.Write("hosts", "db ansible_host=<db>")
	b.run = "first"
	b.ahead("db")
	b.ahead("db")
	b.wantRejections("db", 2)
	b.Write("<hosts>/db/authorized_keys", b.Public("default"))
	b.mustMark("db")
}

func TestLoginAheadRecordsNoHostKey(t *testing.T) {
	b := newBed(t)
	b.Start(host{Name: "db", Unknown: true, Config: cheap})
	b.SSHConfig("StrictHostKeyChecking accept-new")
	b.Write("hosts", "db ansible_host=<db>")
	before := b.Read("<home>/known_hosts")
	b.ahead("db")
	if b.wantLogins("db", 0); b.Read("<home>/known_hosts") != before {
		t.Error("known_hosts has changed")
	}
}

func TestLoginAheadServesItsTaskUnlessAnotherIdentityCameFirst(t *testing.T) {
	b := newBed(t)
	b.Hosts("web", "db")
	b.Key("other")
	b.Write("<hosts>/db/authorized_keys", strings.Join([]string{b.Public("default"), b.Public("other")}, ""))
	b.Write("hosts", "web ansible_host=<web>\ndb ansible_host=<db>\nadmin ansible_host=<db> ansible_private_key_file=<keys>/other")
	b.ahead("web")
	b.ahead("db")
	b.wantLogins("web", 1)
	b.wantLogins("db", 1)
	for _, name := range []string{"web", "admin", "db"} {
		testbed.Must(t, b.mark(name))
	}
	b.wantLogins("web", 1)
	b.wantLogins("db", 3)
}

// touchy is an agent that also lists a security key.
type touchy struct{ agent.Agent }

func (a touchy) List() ([]*agent.Key, error) {
	keys, err := a.Agent.List()
	blob := ssh.Marshal(struct{ Type, Key, Application string }{ssh.KeyAlgoSKED25519, strings.Repeat("k", 32), "ssh:"})
	return append(keys, &agent.Key{Format: ssh.KeyAlgoSKED25519, Blob: blob}), err
}

func (b *bed) touchyAgent(socket string) {
	listener, err := net.Listen("unix", b.Path(socket))
	testbed.Must(b.T, err)
	b.T.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { // ends when the pool hangs up
				defer conn.Close()
				_ = agent.ServeAgent(touchy{agent.NewKeyring()}, conn)
			}()
		}
	}()
}

// The server takes the default key, so each of these would get in if it were tried.
func TestLoginThatMayTakeAPersonOrAProgramIsLeftToItsTask(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.touchyAgent("agent")
	b.relay("<db>")
	b.Run("sh", "-ec", "cp <keys>/default <keys>/locked; ssh-keygen -q -p -Z aes256-ctr -a 1 -N hush -f <keys>/locked").Succeeds()
	b.Write("locked.conf", "Port <port>\nIdentityFile <keys>/locked\nUserKnownHostsFile <home>/known_hosts")
	b.Write("hosts", `password ansible_password=hush
		security-key ansible_ssh_common_args=-oIdentityAgent=<dir>/agent
		proxy-command ansible_ssh_common_args=-oProxyCommand=<dir>/relay
		passphrase ansible_ssh_common_args=-F<dir>/locked.conf
		plain
		other-identity ansible_ssh_common_args=-oCiphers=aes128-ctr
		[all:vars]
		ansible_host=<db>`)
	b.answers = []string{"hush"}
	for _, name := range []string{"password", "security-key", "proxy-command", "passphrase"} {
		if b.ahead(name); !b.Empty() || len(b.questions) > 0 {
			t.Fatalf("%s was logged in to, or asked %q", name, b.questions)
		}
	}
	b.wantLogins("db", 0)
	b.ahead("plain")
	b.ahead("other-identity")
	b.wantLogins("db", 1)
	b.Reset(b.to("plain").Route.Target)
	b.awaitEmpty()
	b.ahead("other-identity")
	b.wantLogins("db", 2)
}
