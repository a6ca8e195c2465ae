package e2e_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestWrapPassesOnStatusSignalsAndTerminal(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	for want, argv := range map[int][]string{42: {"sh", "-c", "exit 42"}, 127: {"no-such-program"}} {
		if got := b.Run(append([]string{"pinhop", "wrap", "--"}, argv...)...).Status; got != want {
			t.Errorf("%q ended with %d, not %d", argv, got, want)
		}
	}

	cmd := b.Command("pinhop", "wrap", "--", "sh", "-c", `trap "exit 9" TERM; echo > ready; while sleep 0.05; do :; done`)
	wait := b.Launch(cmd)
	testbed.Await(t, "the trap", func() bool { return b.Read("ready") != "" })
	testbed.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	if got := wait().Status; got != 9 {
		t.Errorf("the status after SIGTERM is %d", got)
	}

	term := onTerminal(t, b, "pinhop", "wrap", "--", "stty", "size")
	testbed.Must(t, term.wait())
	testbed.Says(t, term.screen(), "31 101")
}

func TestQuestionsComeOnceOnAnsiblesTerminal(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Start(host{Name: "db", Key: "locked", Unknown: true})
		b.Run("ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", "<keys>/locked").Succeeds()
		b.Write("hosts", "db[1:3] ansible_host=<db> ansible_private_key_file=<keys>/locked")
		b.Playbook(`
			- hosts: all
			  tasks:
			    - mark: in
			`)
		b.Play().Fails("is not a known host", "no terminal")

		term := onTerminal(t, b, b.PlayLine()...)
		term.answer("(yes/no)?", "yes\n")
		term.answer("Passphrase for the key", "open sesame\n")
		testbed.Must(t, term.wait())
		if screen := term.screen(); strings.Contains(screen, "sesame") || strings.Count(screen, "pinhop: ")-strings.Count(screen, "pinhop: run ") != 2 {
			t.Error("there should be two questions, and no echo of the passphrase")
		}
		b.Holds(marks{"db": "in, in, in"})
	})
}

func TestInterruptEndsTheRunAndItsRemoteCommand(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.NeedsRemoteTerminal()
		webAndDB(b)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - raw: trap 'echo hung up >> "$HOME/marks"; exit' HUP; echo began >> "$HOME/marks"; while sleep 0.05; do :; done
			    - mark: went on
			`)
		term := onTerminal(t, b, b.PlayLine()...)
		testbed.Await(t, "the command", func() bool { return b.Host("web").Read("marks") != "" })
		term.answer("", "\x03")
		testbed.Fails(t, term.wait())
		testbed.Await(t, "the hang-up", func() bool { return strings.Contains(b.Host("web").Read("marks"), "hung up") })
		b.Holds(marks{"web": "began, hung up"})
	})
}

func TestAdHocCommandsAndScriptsThatChangeFolder(t *testing.T) {
	testbed.EachAnsible(t, func(_ *testing.T, b *bed) {
		b.Hosts("web")
		b.Write("hosts.map", "<web> web")
		b.Write("pinhop.yaml", "inventory: [hosts]\nhosts_files: [hosts.map]")
		b.Write("hosts", "web")
		b.Write("deep/ansible.cfg", "[defaults]\ninventory = ../hosts")
		b.Script("deploy.sh", `cd deep && ansible web -m raw -a 'echo script >> "$HOME/marks"'`)
		b.Run("pinhop", "wrap", "--", "./deploy.sh").Succeeds()
		b.Run("pinhop", "wrap", "ansible", "web", "-m", "raw", "-a", `echo configured >> "$HOME/marks"`).Succeeds()
		b.Run("pinhop", "wrap", "--", "ansible", "-i", "web,", "all", "-m", "raw", "-a", `echo list >> "$HOME/marks"`).Succeeds()
		b.Holds(marks{"web": "script, configured, list"})
	})
}

func TestUsersPluginPathsKeepWorking(t *testing.T) {
	const callback = `
		from ansible.plugins.callback import CallbackBase

		class CallbackModule(CallbackBase):
		    CALLBACK_VERSION = 2.0
		    CALLBACK_TYPE = "aggregate"
		    def v2_playbook_on_stats(self, stats):
		        with open("<home>/marks", "a") as marks:
		            print(__file__.split("/")[-2], file=marks)
		`
	testbed.EachAnsible(t, func(_ *testing.T, b *bed) {
		b.Hosts("web")
		b.Write("hosts", "web")
		b.Write("hosts.map", "<web> web")
		b.Write("pinhop.yaml", "hosts_files: [hosts.map]")
		b.Write("by-file/one.py", callback)
		b.Write("by-env/two.py", callback)
		b.Write("by-script/three.py", callback)
		b.Write("ansible.cfg", "[defaults]\ncallback_plugins = by-file")
		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: ran
			`)
		b.Play().Succeeds()
		b.Run(append([]string{"ANSIBLE_CALLBACK_PLUGINS=by-env"}, b.PlayLine()...)...).Succeeds()
		b.Run("pinhop", "wrap", "--", "env", "ANSIBLE_CALLBACK_PLUGINS=by-script", "ansible-playbook", "-i", "hosts", "site.yml").Succeeds()
		b.Holds(marks{"web": "ran, ran, ran", "controller": "by-file, by-env, by-script"})
	})
}

func TestAnsibleWithoutTheHooksDoesNotFallBackToSSH(t *testing.T) {
	testbed.EachAnsible(t, func(_ *testing.T, b *bed) {
		webAndDB(b)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - mark: ran
			`)
		b.Run("pinhop", "wrap", "--", "env", "ANSIBLE_CALLBACK_PLUGINS=.x", "ANSIBLE_BECOME_PLUGINS=.x",
			"ansible-playbook", "-i", "hosts", "site.yml").Fails("does not fall back to plain ssh")
		b.Run("pinhop", "wrap", "--", "env", "-i", "ansible-playbook", "-i", "hosts", "site.yml").Fails("would drop the environment")
		b.Holds(nil)
	})
}

func TestBrokenConfigStopsWrapBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Write("pinhop.yaml", "domains: [corp.test]\nhost_files: [hosts.map]")
	b.Run("pinhop", "wrap", "--", "sh", "-c", `echo ran > "$HOME/marks"`).Fails("pinhop.yaml:2", `did you mean "hosts_files"?`)
	b.Holds(nil)
}
