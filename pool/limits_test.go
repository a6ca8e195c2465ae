package pool_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/remote"
	"github.com/pinhop/pinhop/internal/testbed"
)

// meet is a line that ends only once n of its kind have begun on a host.
func meet(n int) string {
	return fmt.Sprintf(`echo >> "$HOME/met"; until [ $(wc -l < "$HOME/met") -ge %d ]; do sleep 0.05; done`, n)
}

// hold starts a command on db that prints "done" once the file "go" exists, and returns its end.
func (b *bed) hold(ctx context.Context) (wait func() (string, error)) {
	h, ended := b.to("db"), make(chan error, 1)
	var out strings.Builder
	go func() {
		_, err := h.Run(ctx, remote.Command{
			Line:   b.Text(`echo began >> "$HOME/marks"; until [ -e <dir>/go ] || [ ! -d <dir> ]; do sleep 0.05; done; echo done`),
			Stdout: &out, Stderr: io.Discard,
		})
		ended <- err
	}()
	testbed.Await(b.T, "the command", func() bool { return strings.Contains(b.Host("db").Read("marks"), "began") })
	return func() (string, error) {
		err := <-ended
		return out.String(), err
	}
}

func TestChainsShareTheirHops(t *testing.T) {
	b := newBed(t)
	b.Hosts("one", "two", "three", "a", "b", "c")
	b.Write("hosts", `
		a ansible_host=<a> ansible_ssh_args=-J<one>,<two>,<three>
		b ansible_host=<b> ansible_ssh_args=-J<one>,<two>
		c ansible_host=<c> ansible_ssh_args=-J<one>
		`)
	b.together(3, "true", "a", "b", "c")
	for _, name := range []string{"one", "two", "three", "a", "b", "c"} {
		b.wantLogins(name, 1)
	}
}

func TestSessionsPastMaxSessionsStillRunTogether(t *testing.T) {
	b := newBed(t)
	db := b.Start(host{Name: "db", Config: "MaxSessions 3"})
	b.Write("hosts", "db ansible_host=<db>")
	b.together(12, meet(12), "db")
	if n := db.Logins(); n < 4 || n > 6 {
		t.Errorf("%d logins for twelve sessions at three each", n)
	}
}

func TestBurstPastEveryLimitLosesAndRepeatsNothing(t *testing.T) {
	b := newBed(t)
	db := b.Start(host{Name: "db", Config: "MaxSessions 1\nMaxStartups 1"})
	b.Write("hosts", "db ansible_host=<db>")
	b.together(100, `echo >> "$HOME/count"`, "db")
	if n := len(db.Read("count")); n != 100 {
		t.Errorf("%d commands ran", n)
	}
}

func TestSessionsQueueWhenNoFurtherLoginIsHad(t *testing.T) {
	b := newBed(t)
	db := b.Start(host{Name: "db", Config: "MaxSessions 1"})
	b.Write("hosts", "db ansible_host=<db>")
	b.mustMark("db")
	b.Write(db.Dir+"/authorized_keys", "")
	b.together(6, `echo queued >> "$HOME/marks"`, "db")
	b.Holds(marks{"db": "db" + strings.Repeat(", queued", 6)})
}

func TestLoginsArePacedUnderMaxStartups(t *testing.T) {
	b := newBed(t)
	b.Start(host{Name: "db", Config: "MaxStartups 2"})
	var names []string
	for i := range 16 {
		names = append(names, fmt.Sprint("db", i))
		b.Write("hosts", b.Read("hosts")+fmt.Sprintf("db%d ansible_host=<db> ansible_password=%[1]d ansible_timeout=60\n", i))
	}
	b.together(1, "true", names...)
	b.wantLogins("db", 16)
}

func TestResetLeavesOpenSessionsAndTheBastionAlone(t *testing.T) {
	b := newBed(t)
	b.Hosts("gate", "db")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args=-J<gate>")
	wait := b.hold(t.Context())
	b.Reset(b.to("db").Route.Target)
	b.mustMark("db")
	b.Write("go", "")
	if out, err := wait(); out != "done\n" || err != nil {
		t.Errorf("the open session ended with %q, %v", out, err)
	}
	b.wantLogins("db", 2)
	b.wantLogins("gate", 1)
	testbed.Await(t, "the retired connection to close", func() bool { return len(b.Status()) == 2 })
}

func TestIdleConnectionsCloseButBusyOnesStay(t *testing.T) {
	b := newBed(t)
	b.Hosts("gate", "db", "web")
	b.Write("pinhop.yaml", "inventory: hosts\nidle_timeout: 10ms")
	b.Write("hosts", "db ansible_host=<db>\nweb ansible_host=<web>\n[all:vars]\nansible_ssh_args=-J<gate>")
	wait := b.hold(t.Context())
	b.mustMark("web")
	testbed.Await(t, "web's connection to close", func() bool { return len(b.Status()) == 2 })
	b.Write("go", "")
	_, err := wait()
	testbed.Must(t, err)
	b.awaitEmpty()
}

func TestKeepalivesFindASilentHost(t *testing.T) {
	b := newBed(t)
	b.Hosts("gate", "db")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args='-J <gate> -o ServerAliveInterval=1 -o ServerAliveCountMax=1'")
	wait := b.hold(t.Context())
	b.Host("db").Signal(syscall.SIGSTOP)
	_, err := wait()
	testbed.Fails(t, err, `lost "db"`, "did not answer keepalives")
	if !fault.IsUnreachable(err) {
		t.Error("a lost host is unreachable")
	}
}

func TestDeadBastionIsLoggedInToAgainAndNothingIsRepeated(t *testing.T) {
	b := newBed(t)
	b.Hosts("gate", "db")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_args=-J<gate> ansible_ssh_retries=2")
	wait := b.hold(t.Context())
	b.Host("gate").PowerOff()
	b.Host("gate").PowerOn()
	_, err := wait()
	testbed.Fails(t, err, "may or may not have finished")
	b.Write("go", "")
	b.mustMark("db")
	b.Holds(marks{"db": "began, db"})
}

func TestCancelledSessionLeavesTheConnectionToOthers(t *testing.T) {
	b := newBed(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	ctx, cancel := context.WithCancel(t.Context())
	wait := b.hold(ctx)
	cancel()
	_, err := wait()
	testbed.Fails(t, err, "canceled")
	b.mustMark("db")
	b.wantLogins("db", 1)
}

func TestServerThatNeverGreetsTimesOut(t *testing.T) {
	b := newBed(t)
	mute, err := net.Listen("tcp", b.Text("<nowhere>:<port>"))
	testbed.Must(t, err)
	defer mute.Close()
	b.Write("hosts", "db ansible_host=<nowhere> ansible_timeout=1")
	testbed.Fails(t, b.mark("db"), "connect", "no SSH handshake within 1s")
	b.awaitEmpty()
}
