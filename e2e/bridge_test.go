package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// eachBridge runs a test under `pinhop play`, with each Ansible behind its bridge.
func eachBridge(t *testing.T, test func(t *testing.T, b *bed)) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Native = true
		test(t, b)
	})
}

func TestOnePythonIsKeptAndLeavesNothing(t *testing.T) {
	eachBridge(t, func(t *testing.T, b *bed) {
		b.Start(host{Name: "db", Config: "SetEnv HOME=<hosts>/db TMPDIR=<hosts>/db/tmp"})
		b.Write("<hosts>/db/tmp/kept", "")
		b.Setenv("TMPDIR", "<hosts>/db/tmp")
		b.Write("hosts", "db ansible_host=<db>")
		b.Write("module_utils/optional.py", "try:\n    import extra\nexcept ImportError:\n    extra = None")
		b.Write("library/note.py", `
			import os, time
			from ansible.module_utils.basic import AnsibleModule
			from ansible.module_utils.optional import extra
			module = AnsibleModule({"sleep": {"type": "int", "default": 0}})
			open(os.path.expanduser("~/pids"), "a").write("%d %d\n" % (os.getppid(), os.getpid()))
			time.sleep(module.params["sleep"])
			open(os.path.expanduser("~/marks"), "a").write("with\n" if extra else "without\n")
			module.exit_json()`)
		b.Playbook(`
			- hosts: db
			  environment: {PYTHONPATH: <hosts>/db/site, PYTHONDONTWRITEBYTECODE: 1} # a new __pycache__ is a change too
			  tasks:
			    - note:
			    - copy: {content: "", dest: ~/site/extra.py}
			    - note:
			    - shell: rm -r ~/tmp/pinhop-????????
			    - note:
			    - {note: sleep=60, timeout: 2, ignore_errors: true}
			`)
		b.Write("<hosts>/db/site/kept", "")
		b.Play().Succeeds("Timed out")
		b.Holds(marks{"db": "without, with, with"})
		pids := strings.Fields(b.Host("db").Read("pids"))
		if len(pids) != 8 || pids[0] == pids[2] || pids[2] != pids[4] || pids[2] != pids[6] {
			t.Fatalf("after a new library, the modules should be three forks of one new Python: %v", pids)
		}
		testbed.Await(t, "the Pythons to end, and take their files along", func() bool {
			left, _ := os.ReadDir(b.Path("<hosts>/db/tmp"))
			return len(left) == 1 && !strings.Contains(b.Read("/proc/"+pids[7]+"/cmdline")+b.Read("/proc/"+pids[0]+"/cmdline")+b.Read("/proc/"+pids[2]+"/cmdline"), "python")
		})
	})
}

func TestInterpreterIsThatOfTheHostReallyUsed(t *testing.T) {
	eachBridge(t, func(_ *testing.T, b *bed) {
		b.Hosts("web", "db", "bare")
		b.Setenv("ANSIBLE_PYTHON_INTERPRETER", "auto_silent")
		b.Script("<hosts>/db/python", `echo own python >> "$HOME/marks"; exec /usr/bin/python3 "$@"`)
		b.Write("hosts", `
			web ansible_host=<web>
			db ansible_host=<db> ansible_python_interpreter=<hosts>/{{inventory_hostname}}/python
			bare ansible_host=<bare> ansible_python_interpreter=/no/python`)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - {getent: {database: passwd, key: root}, delegate_to: <db>}
			    - assert: {that: discovered_interpreter_python is undefined}
			    - getent: {database: passwd, key: root}
			    - assert: {that: "'python' in ansible_facts.discovered_interpreter_python"}
			    - {getent: {database: passwd, key: root}, delegate_to: bare}
			`)
		b.Play().Fails("ok=4", "cannot start Python on the host", "there is no /no/python")
		b.Holds(marks{"db": "own python"})
	})
}

func TestSyntaxCheckSaysHowEachThingRuns(t *testing.T) {
	eachBridge(t, func(_ *testing.T, b *bed) {
		b.Write("hosts", "db ansible_connection=local")
		b.Write("library/script_of_ours", "#!/bin/sh\n")
		b.Write("filter_plugins/own.py", "class FilterModule:\n    def filters(self):\n        return {'own': str}")
		b.Write("more.yml", "- no.such.module:")
		b.Playbook(`
			- hosts: db
			  tasks:
			    - mark: {{ 'ran' | own | lower }}
			    - {getent: {database: passwd}, when: false}
			    - {script_of_ours: , when: false}
			    - {include_tasks: more.yml, when: false}
			`)
		b.Play("--syntax-check", "-v").Succeeds("native filter lower site.yml:3", "native module shell site.yml:3", "standalone module script_of_ours site.yml:5",
			"bridged filter own site.yml:3", "bridged module getent site.yml:4", "missing module no.such.module more.yml:1")
		b.Holds(nil)
		b.Write("site.yml", strings.Replace(b.Read("site.yml"), "    - {include", "    - getnet:\n    - debug: msg={{ 1 | onw }}\n    - {include", 1))
		b.Play().Fails("2 modules and plugins are missing", "site.yml:6: module getnet", "site.yml:7: filter onw")
		b.Holds(nil)
	})
}

func TestNativeModuleLeavesToAnsibleWhatItCannotDo(t *testing.T) {
	eachBridge(t, func(_ *testing.T, b *bed) {
		webAndDB(b)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - setup: {gather_subset: "!all,!min,python", filter: ansible_python}
			    - mark: {{ ansible_python.version.major }}
			`)
		b.Play("-vv").Succeeds("Ansible's own module runs this")
		b.Holds(marks{"web": "3"})
	})
}
