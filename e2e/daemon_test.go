package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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
	b.Start(host{Name: "db", Config: "MaxSessions 50"})
	b.Write("hosts", "db ansible_host=<db>")
	withBlock(b)
	b.Run("pinhop", "status").Succeeds("no daemon is running")
	var waits []func() testbed.Outcome
	for range 50 {
		waits = append(waits, b.Launch(b.Command("ssh", "db", "true")))
	}
	for _, wait := range waits {
		if done := wait().Succeeds(); done.Stderr != "" {
			t.Error("a client complained")
		}
	}
	running := daemons(b)
	if len(running) != 1 || len(running[0].Connections) != 1 || running[0].Connections[0].Served != 50 {
		t.Fatalf("want one daemon, with one connection that served 50 sessions: %+v", running)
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

func TestUpgradeLeavesOpenSessionsToTheOldDaemon(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	install := func() { b.Run("sh", "-ec", "cp -L <home>/bin/pinhop next; mv next <home>/bin/pinhop").Succeeds() }
	install()
	withMaster(b, "db")
	old := daemons(b)[0].PID
	input, wait, _ := session(b, "old", "db")

	install()
	testbed.Await(t, "the old daemon to give up the ControlPath", func() bool { return b.Command("ssh", "-Ocheck", "db").Run() != nil })
	ssh(b, "new", "db").Succeeds()
	b.Run("ssh", "-Ocheck", "db").Succeeds().Hides(fmt.Sprintf("pid=%d)", old))
	if got := daemons(b); len(got) != 2 {
		t.Errorf("want two daemons: %+v", got)
	}
	input.Close()
	wait().Succeeds()
	b.Holds(marks{"db": "old, new"})
}

func TestKilledDaemonFailsItsSessionsAndTheNextTakesOver(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		webAndDB(b)
		withMaster(b, "web", "db")
		b.Playbook(`
			- hosts: db
			  gather_facts: false
			  tasks:
			    - shell: echo task >> "$HOME/marks"; cat <dir>/gate
			    - mark: never
			`)
		testbed.Must(t, syscall.Mkfifo(b.Path("gate"), 0o600))
		_, pinned, _ := session(b, "pinned", pinnedDoor, "web")
		_, control, _ := session(b, "control", "web")
		run := b.Launch(b.Command(b.PlayLine()...))
		gate, err := os.OpenFile(b.Path("gate"), os.O_WRONLY, 0) // which waits for the task
		testbed.Must(t, err)
		defer gate.Close()

		testbed.Must(t, syscall.Kill(daemons(b)[0].PID, syscall.SIGKILL))
		run().Fails("[db]: UNREACHABLE", "lost the daemon")
		pinned().Fails()
		control().Fails()
		ssh(b, "next", "db").Succeeds()
		testbed.Await(t, "the stale socket to go", func() bool {
			_, err := os.Stat(controlPath(b, "web"))
			return err != nil
		})
		ssh(b, "again", "db").Succeeds()
		wantControlDoor(b)
		testbed.Await(t, "the sessions' input to end", func() bool { return strings.Count(b.Host("web").Read("marks"), "\n") == 2 })
		b.Holds(marks{"db": "task, next, again", "web": "pinned, control"})
	})
}

func TestDaemonRefusesAFolderThatOthersCanEnter(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Run("PINHOP_RUNTIME_DIR=<dir>", "pinhop", "daemon", "--detach").Fails("mode 0700")
}
