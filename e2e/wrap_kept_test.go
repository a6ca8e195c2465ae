package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// withNote gives a bed the module note. It leaves as its mark what it is to say, its environment's SAY, and "kept" or "new"
// for whether its Python was the parent of the last note too. It leaves a file open and a variable set.
func withNote(b *bed) {
	b.Write("library/note.py", `
		import os
		from ansible.module_utils import basic
		os.chdir(os.environ["HOME"])
		module = basic.AnsibleModule({"say": {}})
		last = open("parent").read() if os.path.exists("parent") else ""
		open("parent", "w").write(str(os.getppid()))
		basic.left_open = open("marks", "a")
		words = [module.params["say"], os.environ.get("SAY"), "kept" if last == str(os.getppid()) else "new", os.isatty(0) and "tty"]
		basic.left_open.write(" ".join(filter(None, words)) + "\n")
		os.environ["SAY"] = "leaked"
		module.exit_json()`)
}

func TestWrapKeepsAPythonWhileANewOneWouldBeTheSame(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Start(host{Name: "db", Config: "SetEnv HOME=<hosts>/db TMPDIR=<hosts>/db/tmp\nMaxSessions 1"})
		b.Write("<hosts>/db/tmp/kept", "")
		b.Write("hosts", "db ansible_host=<db>")
		b.Write("pinhop.yaml", "max_output: 1MiB")
		withNote(b)
		b.Write("library/die.py", `
			import os, sys
			from ansible.module_utils.basic import AnsibleModule
			how = AnsibleModule({"how": {}}).params["how"]
			while how == "flood":
			    print("y" * 999)
			print("last words", file=sys.stderr, flush=True)
			os.kill(os.getppid() if how == "parent" else os.getpid(), 9)`)
		b.Playbook(`
			- hosts: db
			  tasks:
			    - note: say=first
			    - {note: , environment: {SAY: "it's a $secret"}}
			    - {die: how=self, register: died, failed_when: died.rc != 137 or 'last words' not in died.module_stderr}
			    - {shell: rm -r ~/tmp/pinhop-????????}
			    - note: say=cleared
			    - {shell: touch ~/.bashrc}
			    - note: say=edited
			    - {die: how=parent, ignore_errors: true}
			    - {die: how=flood, ignore_errors: true}
			    - note: say=lost
			    - copy: {content: "", dest: ~/through-the-only-session}
			    - {note: say=unwanted, vars: {ansible_pipelining: false}}
			    - {note: say=asked, vars: {ansible_ssh_extra_args: -tt}}
			`)
		b.Play().Succeeds("printed more than 1 MiB", "ignored=2")
		b.Holds(marks{"db": "first new, it's a $secret kept, cleared kept, edited new, lost new, unwanted new tty, asked new tty"})
		b.Run("pinhop", "log", "--json").Succeeds(`"exit_status":137`)
		testbed.Await(t, "the Pythons to take their files along, but for the one that was killed", func() bool {
			left, _ := filepath.Glob(b.Path("<hosts>/db/tmp/pinhop-*"))
			return len(left) == 1
		})
	})
}

func TestWrapGoesAnsiblesWayWhereNoPythonCanBeKept(t *testing.T) {
	testbed.EachAnsible(t, func(_ *testing.T, b *bed) {
		b.Hosts("old", "deaf")
		b.Script("<hosts>/old/python", `[ "$1" != -c ] || { echo tried >> "$HOME/marks"; exit 1; }; exec /usr/bin/python3 "$@"`)
		b.Script("<hosts>/deaf/python", `[ "$1" != -c ] || { echo tried >> "$HOME/marks"; set --; }; exec /usr/bin/python3 "$@"`)
		b.Write("hosts", `
			old ansible_host=<old>
			deaf ansible_host=<deaf> ansible_ssh_timeout=3
			[all:vars]
			ansible_python_interpreter=<hosts>/{{inventory_hostname}}/python`)
		withNote(b)
		b.Playbook("- hosts: all\n  tasks: [note: say=one, note: say=two]")
		b.Play().Succeeds()
		b.Holds(marks{"old": "tried, one new tty, two new tty", "deaf": "tried, one new tty, two new tty"})
	})
}

func TestAnAnsibleThatEndsLeavesThePythonOfAnother(t *testing.T) {
	testbed.EachAnsible(t, func(_ *testing.T, b *bed) {
		b.Hosts("db")
		b.Write("hosts", "db ansible_host=<db>")
		b.Script("both", `
			ansible db -i hosts -m shell -a 'touch ~/begun; until [ -e ~/go ]; do sleep 0.1; done; echo slow >> ~/marks' &
			ansible db -i hosts -m shell -a 'until [ -e ~/begun ]; do sleep 0.1; done; echo quick >> ~/marks'
			touch <hosts>/db/go
			wait $!`)
		b.Run("pinhop", "wrap", "--", "./both").Succeeds()
		b.Holds(marks{"db": "quick, slow"})
	})
}

func TestInterruptHangsUpAModuleInTheKeptPython(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		webAndDB(b)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - shell: exec 2>&-; trap 'echo hung up >> "$HOME/marks"; exit' HUP; test -t 0 || echo began >> "$HOME/marks"; while sleep 0.05; do :; done
			`)
		term := onTerminal(t, b, b.PlayLine()...)
		testbed.Await(t, "the command", func() bool { return b.Host("web").Read("marks") != "" })
		term.answer("", "\x03")
		testbed.Fails(t, term.wait())
		testbed.Await(t, "the hang-up", func() bool { return strings.Contains(b.Host("web").Read("marks"), "hung up") })
		b.Holds(marks{"web": "began, hung up"})
	})
}
