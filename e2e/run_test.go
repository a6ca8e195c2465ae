package e2e_test

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// behindGate starts the group web, of three hosts behind one jump, as the project's inventory.
func behindGate(t *testing.T) *bed {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Hosts("gate", "web1", "web2", "web3")
	b.Write("pinhop.yaml", "inventory: [hosts]")
	b.Write("hosts", `
		gate ansible_host=<gate>
		[web]
		web1 ansible_host=<web1>
		web2 ansible_host=<web2>
		web3 ansible_host=<web3>
		[web:vars]
		ansible_ssh_common_args=-J gate
		`)
	return b
}

func wantExit(t *testing.T, o testbed.Outcome, status int, stdout string) {
	t.Helper()
	if o.Status != status || o.Stdout != stdout {
		t.Errorf("the status is %d, not %d, or this is not what was printed:\n%s", o.Status, status, stdout)
	}
}

func TestRunGroupsEqualOutput(t *testing.T) {
	b := behindGate(t)
	b.Write("<hosts>/web1/odd", "\x1b]0;title\a\u009b\n== web9: ok\n")
	ran := b.Run("pinhop", "run", "web", "--", `echo once >> ~/marks; echo '{{ same }}'; [ ! -e ~/odd ] || { cat ~/odd >&2; exit 3; }`)
	wantExit(t, ran, 2, "== web2,web3 (2 hosts): ok\n   {{ same }}\n== web1: failed, exit 3\n   {{ same }}\n ! \\x1b]0;title\\x07\\x9b\n ! == web9: ok\n")
	if !strings.HasSuffix(ran.Stderr, ": 2 ok, 1 failed\n") || strings.Count(ran.Stderr, "\n") != 1 || strings.ContainsAny(ran.Stderr, "\r\x1b") {
		t.Errorf("stderr has %q", ran.Stderr)
	}
	b.Holds(marks{"web1": "once", "web2": "once", "web3": "once"})
	wantLogins(t, b.Host("gate"), 1)
	if entries := b.Run("pinhop", "log", "--run", "last").Succeeds().Hides("once").Count("[pinhop run]"); entries != 3 {
		t.Errorf("the ledger has %d entries", entries)
	}

	wantExit(t, b.Run("pinhop", "run", "web", "-l", "!web1:!web2", "--", "printf", `%s\n`, "a b", "$HOME;", "it's"), 0, "== web3: ok\n   a b\n   $HOME;\n   it's\n")

	var report struct {
		Groups []struct {
			Hosts          []string
			Stdout, Stderr string
			ExitStatus     *int  `json:"exit_status"`
			Omitted        int64 `json:"stderr_omitted"`
		}
	}
	ran = b.Run("pinhop", "run", "web1", "--json", "--", "cat ~/odd").Succeeds().Hides("\x1b", "\u009b")
	testbed.Must(t, json.Unmarshal([]byte(ran.Stdout), &report))
	if g := report.Groups[0]; g.Stdout != b.Host("web1").Read("odd") || *g.ExitStatus != 0 || g.Hosts[0] != "web1" {
		t.Errorf("the group is %+v", g)
	}
	flood, err := b.Command("pinhop", "run", "web1", "--json", "--", "yes | head -c 3000000 >&2; echo survived").Output()
	testbed.Must(t, err)
	testbed.Must(t, json.Unmarshal(flood, &report))
	if g := report.Groups[0]; g.Stdout != "survived\n" || g.Omitted != 3000000-1<<20 {
		t.Errorf("stdout is %q, and %d bytes of stderr are left out", g.Stdout, g.Omitted)
	}

	b.Host("gate").PowerOff()
	b.Run("pinhop", "stop").Succeeds()
	if ran = b.Run("pinhop", "run", "web", "--", "true").Fails("== web1,web2,web3 (3 hosts): unreachable", "gate"); ran.Status != 4 {
		t.Errorf("the status is %d", ran.Status)
	}
}

func TestRunIsHeldToGuardsAndRules(t *testing.T) {
	b := behindGate(t)
	b.Write("host_vars/web1.yml", "ansible_ssh_host: <web2>\nansible_host: <web1>")
	b.Run("pinhop", "run", "web", "--", "echo guarded >> ~/marks").Fails("== web1: failed", "two-addresses", "2 ok")
	b.Run("pinhop", "log", "web1").Succeeds("refused")
	b.Run("pinhop", "run", "web2", "-u", "nobody-here", "--", "echo stranger >> ~/marks").Fails("nobody-here")

	b.Write("pinhop.yaml", "inventory: [hosts]\nrules: [rules.yml]")
	b.Write("rules.yml", "removed: [{name: old, message: it is gone}]")
	b.Write("host_vars/web3.yml", "old: 1")
	wantExit(t, b.Run("pinhop", "run", "web2,web3", "--", "echo ruled >> ~/marks").Fails("it is gone"), 1, "")
	b.Holds(marks{"web2": "guarded", "web3": "guarded"})
}

func TestRunKeepsItsProgressOffAQuestion(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Start(host{Name: "db", Unknown: true})
	b.Write("hosts", "db ansible_host=<db>")
	term := onTerminal(t, b, "pinhop", "run", "-i", "hosts", "db", "--", "until [ -e ~/go ]; do sleep 0.1; done; echo asked >> ~/marks")
	term.answer("(yes/no)? ", "")
	b.Run("pinhop", "status").Succeeds("daemon") // which gives a line time to intrude
	term.answer("", "yes\n")
	testbed.Await(t, "progress after the answer", func() bool {
		_, after, _ := strings.Cut(term.screen(), "(yes/no)? yes\r\n")
		return strings.Contains(after, "0 of 1 done")
	})
	b.Write("<hosts>/db/go", "")
	testbed.Must(t, term.wait())
	b.Holds(marks{"db": "asked"})
}

// stoppable marks its start and its end by SIGTERM, and otherwise runs for as long as a test may.
const stoppable = `trap '' PIPE; trap 'echo stopped >> ~/marks; exit' TERM; echo begun; echo begun >> ~/marks; sleep 120 & wait; sleep 120 & wait`

func TestRunStopsAtItsTimeoutAndAtCtrlC(t *testing.T) {
	b := behindGate(t)
	await := func(name, text string) {
		testbed.Await(t, text, func() bool { return strings.Contains(b.Host(name).Read("marks"), text) })
	}
	term := onTerminal(t, b, "pinhop", "run", "web", "-f", "1", "--", `case ~ in */web1) exit;; esac; `+stoppable)
	await("web2", "begun")
	term.answer("; waiting for web2", "\x03")
	if err := term.wait(); err == nil || err.Error() != "exit status 99" {
		t.Errorf("it ended with %v", err)
	}
	testbed.Says(t, term.screen(), "1 of 3 done", "\r\x1b[K\x1b[32m== web1: ok\x1b[0m", "== web2: interrupted", "== web3: not started")
	await("web2", "stopped")
	b.Holds(marks{"web2": "begun, stopped"})

	// On a busy machine the time may be up before the command has begun.
	if ran := b.Run("pinhop", "run", "web1", "--timeout", "0.5", "--", "sleep", "120").Fails("== web1: timed out"); ran.Status != 2 {
		t.Errorf("the status is %d", ran.Status)
	}
}

func TestStatusWatchFollowsTheTree(t *testing.T) {
	b := behindGate(t)
	plain := b.Command("pinhop", "status", "--watch")
	file, err := os.Create(b.Path("watched"))
	testbed.Must(t, err)
	defer file.Close()
	plain.Stdout = file
	testbed.Must(t, plain.Start())
	shows := func(text string) {
		t.Helper()
		testbed.Await(t, text, func() bool { return strings.Contains(b.Read("watched"), b.Text(text)) })
	}
	shows("no daemon is running")
	wait := b.Launch(b.Command("pinhop", "run", "web2", "--", "until [ -e ~/go ]; do sleep 0.1; done"))
	shows(`
		└─ gate  <user>@<gate>:<port>  #1 in use
		   └─ web2  <user>@<web2>:<port>  #2 in use, 1 session, 1 served
		      └─ task on web2 [pinhop run], run `)

	term := onTerminal(t, b, "pinhop", "status", "--watch")
	term.answer("└─ task on web2", "\x03")
	testbed.Must(t, term.wait())
	if screen := term.screen(); !strings.HasPrefix(screen, "\x1b[?1049h") || !strings.HasSuffix(screen, "\x1b[?1049l") {
		t.Error("the terminal is not left as it was")
	}
	b.Write("<hosts>/web2/go", "")
	wait().Succeeds()
	shows("#2 idle, 0 sessions, 1 served\n\n")

	// Once its connections are gone, the daemon exits although it is watched.
	b.Host("gate").Cut()
	testbed.Await(t, "the daemon to exit", func() bool { return strings.Count(b.Read("watched"), "no daemon is running") == 2 })
	testbed.Must(t, plain.Process.Signal(syscall.SIGINT))
	testbed.Must(t, plain.Wait())
	if strings.Contains(b.Read("watched"), "\x1b") {
		t.Error("a file got escapes")
	}
}
