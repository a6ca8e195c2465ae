package pool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/pool"
	"github.com/pinhop/pinhop/resolver"
)

// bySSH returns a bed whose user's key is encrypted in a way that only the system's ssh can undo.
func bySSH(t *testing.T) *bed {
	b := newBed(t)
	b.countSSH()
	b.inKeys("ssh-keygen -q -p -a 1 -Z aes128-ctr -N sesame -f default")
	b.SSHConfig(cheap)
	b.answers = []string{"sesame"}
	return b
}

func TestConnectionOfTheSystemsSSHCarriesAllThatOursDo(t *testing.T) {
	t.Parallel()
	for name, folder := range testbed.SSHClients(t) {
		t.Run(name, func(t *testing.T) { carriesAll(t, folder) })
	}
}

func carriesAll(t *testing.T, sshFolder string) {
	b := bySSH(t)
	b.countSSHIn(sshFolder)
	b.Hosts("gate")
	b.Start(host{Name: "db", Config: "MaxSessions 2"})
	b.agent("mine", "secret")
	b.Setenv("SSH_AUTH_SOCK", "<dir>/mine.agent")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args='-A -J <gate>'")
	db := b.to("db")

	var out, complaint strings.Builder
	bulk := strings.Repeat("0123456789abcdef", 1<<18) // more than a window
	status, err := db.Run(t.Context(), remote.Command{Line: "cat; ssh-add -L >&2; exit 7", Stdin: strings.NewReader(bulk), Stdout: &out, Stderr: &complaint})
	if err != nil || status != 7 || out.String() != bulk {
		t.Errorf("the session ended with %d, %v, after %d bytes", status, err, out.Len())
	}
	testbed.Says(t, complaint.String(), strings.TrimSpace(b.Public("secret")))
	b.wantSSHs(2)

	for _, at := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", b.Path("socket")}} {
		network, address := at[0], at[1]
		echo := func(stream pool.Stream, _ string) { _, _ = io.Copy(stream, stream) }
		listener, err := b.Listen(t.Context(), db.Route.Target, db.Asker, network, address, echo)
		testbed.Must(t, err)
		if network == "tcp" {
			address = fmt.Sprint("127.0.0.1:", listener.Port)
		}
		stream, err := b.Dial(t.Context(), db.Route.Target, db.Asker, network, address)
		testbed.Must(t, err)
		_, err = io.WriteString(stream, "there and back")
		testbed.Must(t, errors.Join(err, stream.CloseWrite()))
		if back, err := io.ReadAll(stream); string(back) != "there and back" {
			t.Errorf("%s: got back %q, %v", network, back, err)
		}
		stream.Close()
		listener.Close()
		_, err = b.Dial(t.Context(), db.Route.Target, db.Asker, network, address)
		testbed.Fails(t, err, "cannot connect")
	}
	_, err = b.Listen(t.Context(), db.Route.Target, db.Asker, "unix", b.Path("no/such/folder"), nil)
	testbed.Fails(t, err, "does not listen")
	b.wantSSHs(2)

	b.together(4, meet(4), "db")
	b.wantLogins("gate", 1)
}

func TestSystemsSSHGetsNoFurtherThanTheHostKeyAllows(t *testing.T) {
	b := bySSH(t)
	b.Key("ca")
	b.Key("host-a")
	b.inKeys("ssh-keygen -q -s ca -h -I a -n a host-a.pub")
	b.Start(host{Name: "a", Unknown: true, Config: "Ciphers aes256-cbc\nHostCertificate <keys>/host-a-cert.pub"})
	b.Start(host{Name: "b", Config: "Ciphers aes256-cbc"})
	b.Write("<home>/known_hosts", b.Read("<home>/known_hosts")+"@cert-authority * "+b.Public("ca"))
	b.Write("pinhop.yaml", "inventory: hosts\nhosts_files: hosts.map")
	b.Write("hosts.map", "<a> a\n<b> b")
	// With a cipher that only ssh has, no attempt of pinhop's own sees the key first.
	b.Write("hosts", "a\nb\n[all:vars]\nansible_ssh_args=-caes256-cbc")
	b.mustMark("a", "b")

	b.Write("hosts.map", "<b> a b")
	b.Write("hosts", b.Read("hosts")+"\nansible_host_key_checking=no")
	testbed.Fails(t, b.mark("a"), "swapped-key")
	b.Write("hosts", "c ansible_host=<a> ansible_ssh_args='-caes256-cbc -oStrictHostKeyChecking=yes'")
	testbed.Fails(t, b.mark("c"), "not a known host")
	b.wantSSHs(4)
	b.wantLogins("a", 1)
	b.wantLogins("b", 1)
}

func TestLossOfTheSystemsSSHIsReportedAndMended(t *testing.T) {
	b := bySSH(t)
	db := b.Start(host{Name: "db"})
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args='-o ServerAliveInterval=1 -o ServerAliveCountMax=1'")
	wait := b.hold(t.Context())
	db.Signal(syscall.SIGSTOP)
	_, err := wait()
	testbed.Fails(t, err, `lost "db"`, "may or may not have finished")
	db.PowerOff()
	testbed.Fails(t, b.mark("db"), "connection refused")
	db.PowerOn()
	b.mustMark("db")
	b.Holds(marks{"db": "began, db"})
	b.Close()
	b.awaitNoSSH()
}

// awaitNoSSH waits until nothing is left of the ssh processes that were started, nor of their folders.
func (b *bed) awaitNoSSH() {
	runtime, err := b.Caller().RuntimeDir()
	testbed.Must(b.T, err)
	testbed.Await(b.T, "ssh to be gone", func() bool {
		folders, _ := filepath.Glob("/proc/[0-9]*/cwd") // the pattern is a constant
		for _, link := range folders {
			if folder, _ := os.Readlink(link); strings.HasPrefix(folder, runtime) {
				return false
			}
		}
		left, err := os.ReadDir(runtime)
		return err == nil && len(left) == 0
	})
}

func TestSystemsSSHDoesNotOutliveAKilledDaemon(t *testing.T) {
	if os.Getenv("PINHOP_TEST_DAEMON") != "" {
		dieWithSSH(t)
	}
	b := bySSH(t)
	b.Hosts("db")
	b.Write("hosts", `
		in ansible_host=<db> ansible_private_key_passphrase=sesame
		asking ansible_host=<db>
		`)
	var exit *exec.ExitError
	said, err := b.Command("PINHOP_TEST_DAEMON=1", os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput()
	if !errors.As(err, &exit) || exit.String() != "signal: killed" {
		t.Fatalf("the daemon ended with %v\n%s", err, said)
	}
	b.wantSSHs(2)
	b.wantLogins("db", 1)
	b.awaitNoSSH()
}

// dieWithSSH is killed while one ssh has logged in, and another waits for a passphrase.
func dieWithSSH(t *testing.T) {
	dir, err := os.Getwd()
	testbed.Must(t, err)
	cfg, err := config.Load(config.Caller{Dir: dir, Env: os.Environ()})
	testbed.Must(t, err)
	p, who := pool.New(), pool.Asker{Ask: func(context.Context, string, bool) (string, error) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}}
	for _, name := range []string{"in", "asking"} {
		route, err := resolver.New().Resolve(t.Context(), cfg, resolver.Request{Name: name})
		testbed.Must(t, err)
		_, err = p.Login(t.Context(), route.Target, who)
		testbed.Must(t, err)
	}
	t.FailNow()
}
