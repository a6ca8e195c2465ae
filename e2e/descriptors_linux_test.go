package e2e_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinhop/pinhop/internal/testbed"
)

// TestDaemonShortOfDescriptorsNeverGuesses lets the daemon run out at each step in turn. A file that it
// could not open must not pass for one that is not there, since that would lead to the decoy.
func TestDaemonShortOfDescriptorsNeverGuesses(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("db", "decoy")
	b.Write("hosts", "db")
	withBlock(b)
	b.Write("pinhop.yaml", "inventory: [hosts]\nhosts_files: [map]")
	b.Write("<home>/etc/hosts", "<decoy> db alias")
	b.Trust("db", "alias")
	daemon := b.Command("pinhop", "daemon")
	defer b.Launch(daemon)()
	defer b.Run("pinhop", "stop")
	testbed.Await(t, "the daemon", func() bool { return len(daemons(b)) == 1 })
	pid := daemon.Process.Pid
	var ample unix.Rlimit
	testbed.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &ample))

	var ran []string
	edits := 0
	edit := func() { // so that nothing is remembered
		edits++
		padding := strings.Repeat("\n", edits)
		b.Write("host_vars/db.yml", "ansible_host: alias"+padding)
		b.Write("map", "<db> alias"+padding)
		b.Write("<home>/known_hosts", b.Read("<home>/known_hosts")+"\n")
		b.Write("<home>/ssh_config", b.Read("<home>/ssh_config")+"\n")
	}
	for _, door := range []string{pinnedDoor, controlDoor} {
		for room, done := 0, false; !done; room++ {
			edit()
			testbed.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limitWithRoom(pid, room), Max: ample.Max}, nil))
			outcome := ssh(b, "short", door, "db")
			testbed.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &ample, nil))
			if done = outcome.Status == 0; done {
				ran = append(ran, "short")
			} else if outcome.Fails("too many open files"); room > 30 {
				t.Fatal("no room is enough")
			}
			ssh(b, "next", door, "db").Succeeds()
			ran = append(ran, "next")
		}
	}
	b.Holds(marks{"db": strings.Join(ran, ", ")})
}

func TestForwardTurnsAwayWhatItHasNoDescriptorFor(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withBlock(b)
	ssh(b, "first", "db").Succeeds()
	b.Run("ssh", "-O", "forward", "-L", "<nowhere>:2001:"+shouter(b, "tcp", "<nowhere>:0"), "db").Succeeds()
	pid := daemons(b)[0].PID
	var ample unix.Rlimit
	testbed.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &ample))
	testbed.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: limitWithRoom(pid, 0), Max: ample.Max}, nil))
	socket, err := dialed(b, "<nowhere>:2001")
	testbed.Must(t, err)
	defer socket.Close()
	_ = socket.(*net.TCPConn).CloseWrite() // so that it ends too if descriptors have come free meanwhile
	testbed.Must(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := socket.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the connection was not ended: %v", err)
	}
	testbed.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &ample, nil))
	shouts(b, "<nowhere>:2001", nil, 0)
}

// limitWithRoom returns the limit under which a process can open so many more descriptors.
func limitWithRoom(pid, room int) (limit uint64) {
	for ; ; limit++ {
		if _, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", pid, limit)); err != nil {
			if room--; room < 0 {
				return limit
			}
		}
	}
}

func TestIdleConnectionsLeaveDescriptorsForWork(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("db")
	var names []string
	for i := range 20 { // each has an identity of its own
		names = append(names, fmt.Sprint("h", i))
		b.Write("hosts", b.Read("hosts")+fmt.Sprintf("h%d ansible_host=<db> ansible_password=%[1]d\n", i))
	}
	withBlock(b)
	b.Run("sh", "-c", "ulimit -n 40; exec pinhop daemon --detach").Succeeds()
	for _, name := range names {
		ssh(b, name, name).Succeeds()
	}
	b.Holds(marks{"db": strings.Join(names, ", ")})
	wantLogins(t, b.Host("db"), len(names))
}
