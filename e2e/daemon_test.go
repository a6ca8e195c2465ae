package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
	"github.com/pinhop/pinhop/proxy"
)

func daemons(b *bed) []proxy.Status {
	b.T.Helper()
	var status struct{ Daemons []proxy.Status }
	testbed.Must(b.T, json.Unmarshal([]byte(b.Run("pinhop", "status", "--json").Succeeds().Stdout), &status))
	return status.Daemons
}

func TestOneDaemonStartsForACrowdAndStops(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withBlock(b)
	b.Run("pinhop", "status").Succeeds("no daemon is running")
	var waits []func() testbed.Outcome
	for range 8 {
		waits = append(waits, b.Launch(b.Command("ssh", "db", "true")))
	}
	for _, wait := range waits {
		wait().Succeeds()
	}
	running := daemons(b)
	if len(running) != 1 || len(running[0].Connections) != 1 || running[0].Connections[0].Served != 8 {
		t.Fatalf("want one daemon, with one connection that served 8 sessions: %+v", running)
	}
	b.Run("pinhop", "status").Succeeds("db <user>@<db>:<port>")
	b.Run("pinhop", "daemon").Fails("already running")
	b.Run("pinhop", "stop").Succeeds("which had 1 connection")
	b.Run("pinhop", "stop").Succeeds("no daemon is running")
}

func TestDaemonExitsWhenIdle(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withBlock(b)
	b.Write("pinhop.yaml", "inventory: [hosts]\nidle_timeout: 100ms")
	ssh(b, "ran", "db").Succeeds()
	testbed.Await(t, "the socket to go", func() bool {
		sockets, _ := filepath.Glob(b.Path("<home>/../run/*.sock"))
		return len(sockets) == 0
	})
	ssh(b, "again", "db").Succeeds()
	b.Holds(marks{"db": "ran, again"})
}

func TestForegroundDaemonServesUntilItIsSignalled(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withBlock(b)
	cmd := b.Command("PINHOP_CONFIG=/no/such/file", "ANSIBLE_REMOTE_USER=nobody-here", "pinhop", "daemon") // neither may count
	wait := b.Launch(cmd)
	testbed.Await(t, "the daemon", func() bool { return len(daemons(b)) == 1 })
	ssh(b, "ran", "db").Succeeds()
	b.Holds(marks{"db": "ran"})
	if got := daemons(b); got[0].PID != cmd.Process.Pid {
		t.Errorf("the daemon is %d, not %d", got[0].PID, cmd.Process.Pid)
	}
	testbed.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	wait().Succeeds()
}

func TestAnotherBinaryHasADaemonOfItsOwn(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Run("cp", "-L", "<home>/bin/pinhop", "upgraded").Succeeds()
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	withBlock(b)
	ssh(b, "old", "db").Succeeds()
	b.SSHConfig(b.Run("./upgraded", "ssh-config").Succeeds().Stdout)
	ssh(b, "new", "db").Succeeds()
	if got := daemons(b); len(got) != 2 {
		t.Errorf("want two daemons: %+v", got)
	}
}

func TestDaemonRefusesAFolderThatOthersCanEnter(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Run("PINHOP_RUNTIME_DIR=<dir>", "pinhop", "daemon", "--detach").Fails("mode 0700")
}

func TestDemoNeedsNothingAndLeavesNothing(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Write("pinhop.yaml", "not: [valid")
	before, _ := filepath.Glob("/tmp/pinhop-demo-*")
	done := b.Run("-i", "HOME=<dir>", "<home>/bin/pinhop", "demo")
	done.Succeeds("changed: [web2 -> lb2]", "5 of 5 hosts hold just what was meant for them", "Logins to the bastion: 1.", "near-miss", "It ran nowhere")
	if entries, _ := os.ReadDir(b.Dir); len(entries) != 1 {
		t.Errorf("the user's folder now holds %v", entries)
	}
	if left, _ := filepath.Glob("/tmp/pinhop-demo-*"); len(left) > len(before) {
		t.Errorf("the demo left one of %v", left)
	}
}
