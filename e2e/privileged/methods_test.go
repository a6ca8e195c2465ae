package privileged_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// wantingACode starts a host that wants the user's key, and then one of the lines of the file "codes",
// which is good once. PAM asks for it as for a password.
func wantingACode(b *bed, name string) *host {
	b.Script("check", `code=$(tr -d '\0'); grep -qxF "$code" <dir>/codes && sed -i "/^$code$/d" <dir>/codes`)
	b.Write("pam", "auth required pam_exec.so quiet expose_authtok <dir>/check\nauth required pam_permit.so\naccount required pam_permit.so\nsession required pam_permit.so\n")
	return b.Start(host{
		Name: name, Enter: []string{"unshare", "--mount", "sh", "-ec", `mount --bind "$0" /etc/pam.d/sshd; exec "$@"`, b.Path("pam")},
		Config: "UsePAM yes\nPermitRootLogin yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive\nMaxSessions 0\n",
	})
}

// eachLogin runs a test with logins of pinhop's own, and with those of the system's ssh.
func eachLogin(t *testing.T, test func(t *testing.T, b *bed, p *pool.Pool, resolve func(name string) *resolver.Hop)) {
	t.Parallel()
	for name, settings := range map[string]string{"itself": "", "by ssh": "Host gate db\nMACs umac-128-etm@openssh.com"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, p := testbed.New(t), pool.New()
			defer p.Close()
			b.SSHConfig("KexAlgorithms curve25519-sha256\n" + settings)
			b.Write("pinhop.yaml", "inventory: hosts")
			test(t, b, p, func(name string) *resolver.Hop {
				cfg, err := config.Load(b.Caller())
				testbed.Must(t, err)
				route, err := resolver.New().Resolve(t.Context(), cfg, resolver.Request{Name: name})
				testbed.Must(t, err)
				return route.Target
			})
		})
	}
}

func TestBastionWantsAKeyAndThenACode(t *testing.T) {
	eachLogin(t, func(t *testing.T, b *bed, p *pool.Pool, resolve func(string) *resolver.Hop) {
		gate := wantingACode(b, "gate")
		b.Hosts("web")
		b.Write("codes", "2\n3\n")
		b.Write("hosts", "gate ansible_host=<gate>\nweb ansible_host=<web> ansible_ssh_args=-Jgate")
		var asked atomic.Int32 // the first code is mistyped
		who := pool.Asker{Run: "a run", Ask: func(context.Context, string, bool) (string, error) { return fmt.Sprint(asked.Add(1)), nil }}
		web := resolve("web")
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() {
				if _, err := p.Login(t.Context(), web, who); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()

		_, err := p.Session(t.Context(), web.Via, who)
		testbed.Fails(t, err, "MaxSessions")
		p.Reset(web)
		_, err = p.Login(t.Context(), web, who)
		testbed.Must(t, err)
		if asked.Load() != 2 || gate.Logins() != 1 {
			t.Errorf("%d questions, and %d logins to the bastion", asked.Load(), gate.Logins())
		}
	})
}

func TestHostWantsAPasswordAndThenAKey(t *testing.T) {
	eachLogin(t, func(t *testing.T, b *bed, p *pool.Pool, resolve func(string) *resolver.Hop) {
		db := b.Start(host{Name: "db", Config: "UsePAM no\nPasswordAuthentication yes\nAuthenticationMethods password,publickey\n"})
		b.Write("hosts", "db ansible_user=app ansible_ssh_args=-oHostName=<db>")
		b.Write("host_vars/db.yml", "ansible_password: wrong")
		for range 5 {
			_, err := p.Login(t.Context(), resolve("db"), pool.Asker{})
			testbed.Fails(t, err, "permission denied")
		}
		if n := strings.Count(db.Read("log"), "Failed password"); n != 2 {
			t.Errorf("the wrong password was sent %d times", n)
		}
		b.Write("host_vars/db.yml", fmt.Sprintf("ansible_password: %q", password))
		_, err := p.Login(t.Context(), resolve("db"), pool.Asker{})
		testbed.Must(t, err)
	})
}
