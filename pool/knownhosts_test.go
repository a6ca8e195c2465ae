package pool_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// Each case is put to the real ssh too, so that the table cannot drift from OpenSSH.
func TestKnownHostsAreReadAsOpenSSHReadsThem(t *testing.T) {
	b := newBed(t)
	b.Key("ca")
	b.Key("host-db")
	b.Run("sh", "-ec", `cd <keys>
		ssh-keygen -q -N '' -t rsa -b 2048 -f rsa
		ssh-keygen -q -N '' -t ecdsa -f ecdsa
		ssh-keygen -q -s ca -h -I db -n db host-db.pub`).Succeeds()
	b.Start(host{Name: "db", Config: "HostKey <keys>/rsa\nHostKey <keys>/ecdsa\nHostCertificate <keys>/host-db-cert.pub"})
	b.Write("hosts.map", "<db> db other")
	b.Write("pinhop.yaml", "inventory: hosts\nhosts_files: hosts.map")
	b.Write("hashed", "[db]:<port> "+b.Public("host-db"))
	b.Run("ssh-keygen", "-H", "-f", "hashed").Succeeds()
	b.relay("<db>")
	own, wrong, ca := b.Public("host-db"), b.Public("wrong"), b.Public("ca")

	for i, c := range []struct {
		why, name, policy, known string
		admitted                 bool
	}{
		{"known", "db", "yes", "# a note\nnonsense\n[db]:<port> " + own, true},
		{"hashed", "db", "yes", b.Read("hashed"), true},
		{"by its RSA key", "db", "yes", "[db]:<port> " + b.Read("<keys>/rsa.pub"), true},
		{"by its ECDSA key", "db", "yes", "x,[db]:<port> " + b.Read("<keys>/ecdsa.pub"), true},
		{"in capitals", "DB", "yes", "[dB]:<port> " + own, true},
		{"by a pattern", "db", "yes", "[d?]:* " + own, true},
		{"a negated pattern", "db", "yes", "*,![db]:*,!db " + own, false},
		{"without its port", "db", "yes", "db " + own, true},
		{"under another port", "db", "yes", "[db]:1 " + own, false},
		{"under its address alone", "db", "yes", "[<db>]:<port> " + own, false},
		{"among old keys", "db", "yes", "[db]:<port> " + wrong + "[db]:<port> " + own, true},
		{"certified", "db", "yes", "@cert-authority * " + ca, true},
		{"certified for another name", "other", "yes", "@cert-authority * " + ca, false},
		{"by another authority", "db", "yes", "@cert-authority * " + wrong, false},
		{"revoked", "db", "yes", "[db]:<port> " + own + "@revoked * " + own, false},
		{"unknown", "db", "yes", "", false},
		{"unknown, with nobody to ask", "db", "ask", "", false},
		{"new", "db", "accept-new", "", true},
		{"new, where port 22 is another server", "db", "accept-new", "db " + wrong, true},
		{"changed", "db", "accept-new", "[db]:<port> " + wrong, false},
		{"changed, unchecked", "db", "no", "[db]:<port> " + wrong, true},
	} {
		options := fmt.Sprintf("-o StrictHostKeyChecking=%s -o UserKnownHostsFile=known%d", c.policy, i)
		b.Write(fmt.Sprint("known", i), c.known)
		b.Write("hosts", c.name+" ansible_ssh_args='"+options+"'")
		if err := b.mark(c.name); (err == nil) != c.admitted {
			t.Errorf("%s: pinhop says %v", c.why, err)
		}
		b.Write(fmt.Sprint("known", i), c.known)
		if done := b.Run("sh", "-c", "ssh -o ProxyCommand=./relay "+options+" "+c.name+" true"); (done.Status == 0) != c.admitted {
			t.Errorf("%s: ssh says %q", c.why, done.Stderr)
		}
	}
}

func TestNewKeyIsRecordedSoThatSSHKnowsIt(t *testing.T) {
	b := newBed(t)
	b.Start(host{Name: "db", Unknown: true})
	b.Write("<home>/known_hosts", "# no line end")
	b.Write("hosts", "db ansible_host=<db>")
	b.answers = []string{"no", "yes"}
	testbed.Fails(t, b.mark("db"), "the answer was not yes")
	b.mustMark("db")
	b.Run("ssh", "-oStrictHostKeyChecking=yes", "<db>", "true").Succeeds()
	if known := b.Read("<home>/known_hosts"); !strings.HasPrefix(known, "# no line end\n|1|") {
		t.Errorf("known_hosts holds %q", known)
	}
}

func TestEditOfKnownHostsReachesAnOpenConnection(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	b.mustMark("db")
	b.Write("<home>/known_hosts", "[<db>]:<port> "+b.Public("wrong"))
	testbed.Fails(t, b.mark("db"), "its key has changed", "known_hosts:1", "ssh-keygen -f")
	b.Holds(marks{"db": "db"})
}

func TestChangedKeyGetsNoPassword(t *testing.T) {
	b := newBed(t)
	db := b.asking([]string{"Password: "}, []string{"right"})
	b.Write("<home>/known_hosts", fmt.Sprintf("[127.0.0.1]:%d %s", db.Port, b.Public("wrong")))
	testbed.Fails(t, b.mark("knows"), "not sent, since the host's key differs")
}

// It is not parallel, since the limit that stands in for a full disk holds for the whole process.
func TestKeyThatDoesNotFitLeavesKnownHostsAsItWas(t *testing.T) {
	const size = 1 << 30 // a hole, and more than any other file that the process writes meanwhile
	b := testbed.New(t)
	path, key := b.Path("<home>/known_hosts"), b.Key("host").PublicKey()
	testbed.Must(t, os.Truncate(path, size))
	var usual syscall.Rlimit
	testbed.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	testbed.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size + 40, Max: usual.Max}))
	err := pool.RecordHostKey(resolver.HostKeys{Names: []string{"db"}, Record: path}, key)
	testbed.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

	testbed.Fails(t, err, "file too large")
	info, err := os.Stat(path)
	if testbed.Must(t, err); info.Size() != size {
		t.Errorf("known_hosts has grown by %d bytes", info.Size()-size)
	}
}
