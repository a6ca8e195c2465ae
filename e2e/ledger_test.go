package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	gossh "golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/ledger"
	"github.com/pinhop/pinhop/internal/testbed"
)

func logged(b *bed, args ...string) (entries []ledger.Entry) {
	b.T.Helper()
	for line := range strings.Lines(b.Run(append([]string{"pinhop", "log", "--json"}, args...)...).Succeeds().Stdout) {
		var e ledger.Entry
		testbed.Must(b.T, json.Unmarshal([]byte(line), &e))
		entries = append(entries, e)
	}
	return entries
}

// agreesWithServers compares each sshd's own account with the ledger's: its logins and, unless shells are kept, its sessions.
func agreesWithServers(b *bed, entries []ledger.Entry, names ...string) {
	b.T.Helper()
	for _, name := range names {
		ours, theirs := map[string]int{}, map[string]int{}
		key := gossh.FingerprintSHA256(b.Key("host-" + name).PublicKey())
		for _, e := range entries {
			for i, hop := range append([]ledger.Hop{e.Hop}, e.Jumps...) {
				if hop.Address != b.Text("<"+name+">") || hop.Connection == 0 {
					continue
				} else if hop.HostKey != key {
					b.T.Errorf("the ledger gives %s the key %s", name, hop.HostKey)
				}
				if !*hop.Reused {
					ours["login of "+hop.User]++
				}
				if i == 0 && !b.Native {
					ours["session"]++
				}
			}
		}
		said := b.Host(name).Read("log")
		for _, login := range regexp.MustCompile(`Accepted \S+ for (\S+)`).FindAllStringSubmatch(said, -1) {
			theirs["login of "+login[1]]++
		}
		if sessions := strings.Count(said, "Starting session"); sessions > 0 && !b.Native {
			theirs["session"] = sessions
		}
		if len(theirs) == 0 || !maps.Equal(ours, theirs) {
			b.T.Errorf("for %s, the ledger has %v and sshd %v", name, ours, theirs)
		}
	}
}

func TestLedgerAgreesWithTheServers(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		for _, name := range []string{"bastion", "web", "db"} {
			b.Start(host{Name: name, Config: "LogLevel VERBOSE"})
		}
		b.Write("hosts", "web ansible_host=<web>\ndb ansible_host=<db>\ngone ansible_host=<nowhere>\n[all:vars]\nansible_ssh_common_args=-J <bastion>")
		b.Playbook(`
			- hosts: web
			  ignore_errors: true
			  ignore_unreachable: true
			  vars: {word: swordfish}
			  tasks:
			    - {name: "away {{ word }}", raw: "true", delegate_to: gone}
			    - {name: here, raw: "echo {{ word }}"}
			    - {raw: "true", delegate_to: "{{ item }}", loop: [DB, db]}
			    - meta: reset_connection
			    - {name: again, raw: "true"}
			    - {name: blank, raw: "true", delegate_to: "db "}
			`)
		done := b.Play().Succeeds()
		entries := logged(b, "--run", "last")
		agreesWithServers(b, entries, "bastion", "web", "db")

		var got []string
		for _, e := range entries {
			if e.Kind == "login" { // made ahead, unless its task was quicker
				continue
			}
			got = append(got, fmt.Sprintf("%s|%s|%s|%s|%s|%s%s", e.Task, e.Source, e.DelegatedBy, e.Name, e.Host, e.Outcome, e.Guard))
		}
		const want = "away {{ word }}|site.yml:6|web|gone|gone|unreachable here|site.yml:7||web|web|done raw|site.yml:8|web|DB|db|done " +
			"raw|site.yml:8|web|db|db|done again|site.yml:10||web|web|done blank|site.yml:11|web|db ||refusedempty-delegate"
		if strings.Join(got, " ") != want {
			t.Errorf("the ledger has:\n%s", strings.Join(got, "\n"))
		}
		if last := "pinhop: run " + entries[0].Run + ": 3 tasks on 2 hosts, 4 logins, 1 refusal\n"; !strings.HasSuffix(done.Stderr, last) {
			t.Errorf("the run did not end with %q", last)
		}
		if kept := b.Read("<dir>/../state/ledger"); kept == "" || strings.Contains(kept, "swordfish") || strings.Contains(kept, "echo") {
			t.Errorf("the ledger is:\n%s", kept)
		}
	})
}

func TestLedgerHasTheDoorsForSSH(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Start(host{Name: "db", Config: "LogLevel VERBOSE"})
	b.Write("hosts", "db ansible_host=<db>")
	withBlock(b)
	b.Run("ssh", "db", "exit 7").Fails()
	b.Run("ssh", "db", "true").Succeeds()
	testbed.Await(t, "the ends", func() bool { return strings.Count(b.Read("<dir>/../state/ledger"), `"done"`) == 2 })
	agreesWithServers(b, logged(b), "db")
	b.Run("pinhop", "connect", "db", "<port>").Succeeds("SSH-2.0")
	b.Run("pinhop", "connect", "no\x1b[2Jsuch").Fails()
	b.Run("pinhop", "log", "db").Succeeds("#1 new", "session done, exit 7", "#1 reused", "tunnel  db  <db>:<port>  tunnel").Hides("such")
	b.Run("pinhop", "log", "-n1").Succeeds(`no\x1b[2Jsuch`, "refused").Hides("\x1b", "db")
	if b.Run("pinhop", "log", "--until", "1h").Succeeds("no such entries").Stdout != "" {
		t.Error("there is an entry from an hour ago")
	}
	b.Run("pinhop", "log", "--since", "teatime").Fails("--since", "write how long ago")
}

func TestLedgerOutlivesAKilledDaemon(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	follower := b.Command("sh", "-c", "exec pinhop log --follow > followed")
	defer b.Launch(follower)()
	defer func() { testbed.Must(t, follower.Process.Kill()) }()
	b.Playbook(`
		- hosts: web
		  ignore_unreachable: true
		  tasks:
		    - {name: long, shell: "echo began > ~/marks; while [ -e <dir> ]; do sleep 0.1; done"}
		    - {name: next, raw: "true"}
		`)
	wait := b.Launch(b.Command(b.PlayLine()...))
	testbed.Await(t, "the open entry", func() bool { return strings.Contains(b.Read("followed"), "unfinished  [long]") })
	testbed.Must(t, syscall.Kill(logged(b)[0].Daemon, syscall.SIGKILL))
	wait().Succeeds("2 tasks on 1 host, 2 logins")
	testbed.Await(t, "the next entry", func() bool { return strings.Contains(b.Read("followed"), "done  [next]") })
	b.Run("pinhop", "log").Succeeds("unfinished [long]", "done [next]").Hides("warning")
}

func TestAFullDiskUnderTheLedgerOnlyWarns(t *testing.T) {
	b := testbed.WithPlay(t)
	webAndDB(b)
	b.Write("<dir>/../state/made", "")
	testbed.Must(t, os.Symlink("/dev/full", b.Path("<dir>/../state/ledger")))
	b.Playbook("- hosts: all\n  tasks:\n    - mark: one\n    - mark: two")
	if n := b.Play().Succeeds("4 tasks on 2 hosts").Count("no space left on device"); n != 1 {
		t.Errorf("%d warnings", n)
	}
	b.Holds(marks{"web": "one, two", "db": "one, two"})
}
