package e2e_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// withMaster installs the block, and makes the first call to each of some hosts.
func withMaster(b *bed, names ...string) {
	b.T.Helper()
	withBlock(b)
	for _, name := range names {
		b.Run("ssh", name, "true").Succeeds()
	}
}

func controlPath(b *bed, args ...string) string {
	b.T.Helper()
	settings := b.Run(append([]string{"ssh", "-G"}, args...)...).Succeeds().Stdout
	return regexp.MustCompile(`(?m)^controlpath (.*)$`).FindStringSubmatch(settings)[1]
}

func wantControlDoor(b *bed) {
	b.T.Helper()
	if entries := logged(b); entries[len(entries)-1].Door != "control" {
		b.T.Errorf("the last session took the door %q", entries[len(entries)-1].Door)
	}
}

// session starts a command that runs until its input ends, and returns once it has started.
func session(b *bed, mark string, args ...string) (input io.WriteCloser, wait func() testbed.Outcome, ssh *os.Process) {
	b.T.Helper()
	cmd := b.Command(append(append([]string{"ssh"}, args...), "echo > <dir>/"+mark+"; cat; echo "+mark+` >> "$HOME/marks"`)...)
	input, err := cmd.StdinPipe()
	testbed.Must(b.T, err)
	wait = b.Launch(cmd)
	testbed.Await(b.T, mark, func() bool { return b.Read(mark) != "" })
	return input, wait, cmd.Process
}

func TestLaterCallsStartNoPinhopAndAreResolvedAfresh(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("one", "two", "upper")
	b.Write("hosts", `db ansible_host="{{ lookup('env', 'WHERE') or '<one>' }}"`+"\nDB ansible_host=<upper>")
	withMaster(b, "db")
	testbed.Must(t, os.Rename(b.Path("<home>/bin/pinhop"), b.Path("<home>/bin/away")))
	ssh(b, "first", "db").Succeeds()
	ssh(b, "by case", "DB").Succeeds()
	b.Run("WHERE=<two>", "ssh", "db", `echo by environment >> "$HOME/marks"`).Succeeds()
	b.Write("hosts", "db ansible_host=<two>")
	ssh(b, "by edit", "db").Succeeds()
	b.Write("hosts", "db ansible_host=<nowhere>")
	if done := ssh(b, "nowhere", "db").Fails(`pinhop: cannot reach "db"`); done.Status != 255 || done.Count("pinhop:") != 1 {
		t.Error("want the status 255 and one message")
	}
	testbed.Must(t, os.Rename(b.Path("<home>/bin/away"), b.Path("<home>/bin/pinhop")))
	b.Holds(marks{"one": "first", "upper": "by case", "two": "by environment, by edit"})
	wantLogins(t, b.Host("one"), 1)
}

func TestControlPathChecksThePinOfEachSession(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("web", "db")
	b.Write("hosts", "web\ndb\n[all:vars]\nansible_ssh_common_args='-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null'")
	b.Write("<home>/etc/hosts", "<web> web\n<db> db")
	withMaster(b, "web", "db")
	b.Write("<home>/etc/hosts", "<web> web db")
	ssh(b, "ran", "db").Fails("swapped-key")
	wantControlDoor(b)
	b.Holds(nil)
}

func TestControlPathStandsForConfigNameUserAndPort(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Write("hosts", "web\nweb22")
	withBlock(b)
	paths := map[string]bool{}
	for _, args := range []string{"web", "web22", "-p2222 web", "-l other web"} {
		paths[controlPath(b, strings.Fields(args)...)] = true
	}
	b.Write("other", "web")
	b.SSHConfig(b.Run("pinhop", "ssh-config", "-i", "other").Succeeds().Stdout)
	if paths[controlPath(b, "web")] = true; len(paths) != 5 {
		t.Errorf("some of five share a path: %v", paths)
	}
}

func TestControlPathOfAnotherHostServesNoSession(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withMaster(b, "web")
	ssh(b, "ran", "-S", controlPath(b, "web"), "db").Succeeds(`this ControlPath is pinhop's for "web"`)
	ssh(b, "jumped", "-J", "web", "<db>").Succeeds()
	b.Holds(marks{"db": "ran, jumped"})
}

func TestControlCommands(t *testing.T) {
	t.Parallel()
	for client, folder := range testbed.SSHClients(t) {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			b := testbed.WithPinhop(t)
			b.UseSSH(folder, "-oIgnoreUnknown=GSSAPIAuthentication")
			b.Hosts("db")
			b.Write("hosts", "db ansible_host=<db>")
			withBlock(b)
			b.Run("ssh", "-Ocheck", "db").Fails()
			_, first, _ := session(b, "first", "db")
			b.Run("ssh", "-Ocheck", "db").Succeeds(fmt.Sprintf("Master running (pid=%d)", daemons(b)[0].PID))

			target := shouter(b, "tcp", "<nowhere>:0")
			local := "-L<nowhere>:2001:" + target
			remote := "127.0.0.1:" + strings.TrimSpace(b.Run("ssh", "-Oforward", local, "-R0:"+target, "db").Succeeds().Stdout)
			b.Run("ssh", "-Oforward", local, "db").Succeeds()
			b.Run("ssh", "-Oforward", "-L"+target+":"+target, "db").Fails("address already in use")
			shouts(b, "<nowhere>:2001", nil, 0)
			shouts(b, remote, nil, 0)
			b.Run("ssh", "-Ocancel", "-R0:"+target, "db").Succeeds()
			b.Run("ssh", "-Ocancel", "-R0:"+target, "db") // ssh's status for this differs by version
			if listening(b, remote) || !listening(b, "<nowhere>:2001") {
				t.Error("cancel did not end the one forward")
			}

			_, second, _ := session(b, "second", "db")
			b.Run("ssh", "-Oexit", "db").Succeeds()
			first().Fails("`ssh -O exit` ended")
			second().Fails("`ssh -O exit` ended")
			b.Run("ssh", "-Ocheck", "db").Fails()
			if listening(b, "<nowhere>:2001") {
				t.Error("a forward has outlived exit")
			}

			b.Run("ssh", "db", "true").Succeeds()
			wantLogins(t, b.Host("db"), 2)
			input, third, _ := session(b, "third", "db")
			b.Run("ssh", "-Ostop", "db").Succeeds()
			b.Run("ssh", "-Ocheck", "db").Fails()
			input.Close()
			third().Succeeds()
		})
	}
}

func TestControlPathLeavesToSSHWhatOnlyItCanDo(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withMaster(b, "db")
	target := shouter(b, "tcp", "<nowhere>:0")
	b.Run("sh", "-c", "ssh -fN -L <nowhere>:2001:"+target+" db > /dev/null 2>&1").Succeeds()
	shouts(b, "<nowhere>:2001", nil, 0)

	taken := "-L" + target + ":" + target
	ssh(b, "strict", "-oExitOnForwardFailure=yes", taken, "db").Fails("Address already in use")
	ssh(b, "lenient", taken, "db").Succeeds()
	b.Run("ssh", "-s", "db", "nonesuch").Fails("refuses to start the subsystem nonesuch")
	b.Holds(marks{"db": "lenient"})

	b.Run("ssh", "-Oexit", "db").Succeeds()
	testbed.Await(t, "the ssh in the background to end", func() bool { return !listening(b, "<nowhere>:2001") })
}

func TestControlPathAsksOnTheClientsTerminal(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("db")
	b.Start(host{Name: "stranger", Unknown: true})
	b.Write("hosts", "db ansible_host=<db>")
	withMaster(b, "db")
	b.Write("hosts", "db ansible_host=<stranger>")
	ssh(b, "unasked", "db").Fails("host key")
	term := onTerminal(t, b, "ssh", "db", `echo asked >> "$HOME/marks"`)
	term.answer("SHA256:", "yes\n")
	testbed.Must(t, term.wait())
	wantControlDoor(b)
	b.Holds(marks{"stranger": "asked"})
}

func TestControlPathEndsWhenIdle(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withBlock(b)
	b.Write("pinhop.yaml", "inventory: [hosts]\nidle_timeout: 10ms")
	input, wait, _ := session(b, "held", "web")
	b.Run("ssh", "db", "true").Succeeds()
	testbed.Await(t, "the socket to go", func() bool { return b.Command("ssh", "-Ocheck", "db").Run() != nil })
	b.Run("ssh", "-Ocheck", "web").Succeeds()
	input.Close()
	wait().Succeeds()
}

func TestAgentIsLentOnlyWhileItsSessionLasts(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db> ansible_ssh_common_args=-A")
	b.Setenv("SSH_AUTH_SOCK", b.AgentWith("mine"))
	withBlock(b)
	left := strings.TrimSpace(b.Run("ssh", "-A", "db", `ssh-add -l >&2; echo $SSH_AUTH_SOCK`).Succeeds("ED25519").Stdout)
	wantLogins(t, b.Host("db"), 1)
	b.Run("ssh", "db", `echo "[$SSH_AUTH_SOCK]"; SSH_AUTH_SOCK=`+left+` ssh-add -l`).Fails("[]").Hides("ED25519")
}

func TestClientsThatDieOrStallDoNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	for _, door := range []string{pinnedDoor, controlDoor} {
		t.Run(door, func(t *testing.T) {
			t.Parallel()
			b := testbed.WithPinhop(t)
			b.Start(host{Name: "db", Config: "ClientAliveInterval 1"})
			b.Write("hosts", "db ansible_host=<db>")
			withMaster(b, "db")
			input, steady, _ := session(b, "steady", door, "db")
			_, killed, victim := session(b, "killed", door, "db")
			testbed.Must(t, victim.Signal(syscall.SIGKILL))

			stalled := b.Command("ssh", door, "db", "head -c 2000000 /dev/zero; echo > <dir>/full; head -c 5000000 /dev/zero")
			output, err := stalled.StdoutPipe()
			testbed.Must(t, err)
			testbed.Must(t, stalled.Start())
			testbed.Await(t, "the buffers to fill", func() bool { return b.Read("full") != "" })
			ssh(b, "meanwhile", door, "db").Succeeds()
			input.Close()
			steady().Succeeds()

			if n, err := io.Copy(io.Discard, output); n != 7000000 {
				t.Errorf("the slow reader got %d bytes, %v", n, err)
			}
			testbed.Must(t, stalled.Wait())
			killed()
			testbed.Await(t, "the killed client's input to end", func() bool { return strings.Contains(b.Host("db").Read("marks"), "killed") })
			b.Holds(marks{"db": "steady, killed, meanwhile"})
			wantLogins(t, b.Host("db"), 1)
		})
	}
}

func TestControlPathRefusesMalformedMessagesAndGoesOn(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withMaster(b, "db")
	const hello = "\x00\x00\x00\x08\x00\x00\x00\x01\x00\x00\x00\x04"
	path := controlPath(b, "db")
	for what, message := range map[string]string{
		"no hello":       "\x00\x00\x00\x08\x10\x00\x00\x04\x00\x00\x00\x00",
		"a later hello":  hello[:11] + "\x05",
		"oversized":      hello + "\x7f\xff\xff\xff",
		"cut short":      hello + "\x00\x00\x00\x09\x10\x00\x00\x02\x00\x00\x00\x00\x00",
		"no descriptors": hello + "\x00\x00\x00\x28\x10\x00\x00\x02" + strings.Repeat("\x00", 36) + "xxx",
	} {
		socket, err := net.Dial("unix", path)
		testbed.Must(t, err)
		_, err = io.WriteString(socket, message)
		testbed.Must(t, err)
		if said, _ := io.ReadAll(socket); string(said) != hello && !strings.HasSuffix(string(said), "pinhop: expected one descriptor") {
			t.Errorf("%s: the daemon said %q", what, said)
		}
		socket.Close()
	}
	ssh(b, "after", "db").Succeeds()
	wantControlDoor(b)
	b.Holds(marks{"db": "after"})
}

func TestSSHsOwnMasterAtThePinnedDoorLosesNoStatusAndNoInput(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withBlock(b)
	data := noise(b)
	b.Run("sh", "-ec", `own="ssh -oControlMaster=auto -oControlPersist=60 -oControlPath=own db"
		trap '$own -Oexit' EXIT
		$own 'exec >&- 2>&-; sleep 0.2; cat > "$HOME/got"' < noise
		for i in $(seq 20); do $own true; done
		ssh -oControlMaster=auto web true`).Succeeds()
	if b.Host("db").Read("got") != data {
		t.Error("the host did not get all of the input")
	}
}

func TestClientsOwnSettingsCountAtBothDoors(t *testing.T) {
	t.Parallel()
	for _, door := range []string{pinnedDoor, controlDoor} {
		t.Run(door, func(t *testing.T) {
			t.Parallel()
			b := testbed.WithPinhop(t)
			b.Hosts("db")
			b.Start(host{Name: "stranger", Unknown: true})
			b.Write("hosts", "db ansible_host=<db>")
			block := b.Run("pinhop", "ssh-config", "-i", "hosts").Succeeds().Stdout
			b.SSHConfig(block + "Host db\nKexAlgorithms sntrup761x25519-sha512@openssh.com")
			b.Run("sh", "-ec", `mkdir gone; cd gone; rmdir ../gone; ssh db 'echo from nowhere >> "$HOME/marks"'`).Succeeds()

			b.Write("hosts", "db ansible_host=<stranger>")
			b.Script("askpass", `echo asked >> "$HOME/marks"; echo yes`)
			b.Setenv("SSH_ASKPASS", "<dir>/askpass")
			ssh(b, "in a batch", door, "-oBatchMode=yes", "db").Fails("host key")
			ssh(b, "accepted", door, "-o", "StrictHostKeyChecking accept-new", "db").Succeeds()

			b.SSHConfig(block + "Host db\nSessionType none")
			idle := b.Command("ssh", door, "db")
			idle.Stdin = strings.NewReader(`echo in a shell >> "$HOME/marks"` + "\n")
			logins := b.Host("db").Logins()
			b.Write("hosts", "db ansible_host=<db> ansible_password=for-a-login-of-its-own")
			wait := b.Launch(idle)
			testbed.Await(t, "the login", func() bool { return b.Host("db").Logins() > logins })
			b.Run("ssh", "-oSessionType=default", "db", "true").Succeeds()
			b.Run("ssh", "-Oexit", "db").Succeeds()
			wait().Fails()
			b.Holds(marks{"db": "from nowhere", "stranger": "accepted"})
		})
	}
}

func TestForwardThatAnotherClientHoldsIsNotShared(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withMaster(b, "db")
	forward := "-L<nowhere>:2001:" + shouter(b, "tcp", "<nowhere>:0")
	input, wait, _ := session(b, "first", forward, "db")
	ssh(b, "second", "-oExitOnForwardFailure=yes", forward, "db").Fails("Address already in use")
	shouts(b, "<nowhere>:2001", nil, 0)
	input.Close()
	wait().Succeeds()
	if listening(b, "<nowhere>:2001") {
		t.Error("the forward has outlived its session")
	}
	b.Holds(marks{"db": "first"})
}

func TestStoppedClientsTerminalIsLeftToTheShell(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	webAndDB(b)
	withMaster(b, "db")
	term := onTerminal(t, b, "PS1=ready> ", "sh", "-i")
	term.answer("ready>", `ssh db 'echo sta""rted; cat >> "$HOME/marks"'`+"\n")
	term.answer("started", "\x1a")
	for i := range 5 { // the daemon and the shell would race for each line
		term.answer(map[bool]string{true: "Stopped", false: fmt.Sprint("shell", i-1)}[i == 0], fmt.Sprintf("echo sh''ell%d\n", i))
	}
	term.answer("shell4", "fg; exit\n")
	testbed.Await(t, "ssh to go on", func() bool { return strings.Count(term.screen(), "ssh db") > 2 })
	term.answer("", "typed\n\x04")
	testbed.Must(t, term.wait())
	b.Holds(marks{"db": "typed"})
}
