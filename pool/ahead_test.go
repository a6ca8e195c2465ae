package pool_test

import (
	"strings"
	"testing"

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
