package privileged_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func writePasswords(b *bed, name string, variables ...string) {
	vars := map[string]string{}
	for _, variable := range variables {
		vars[variable] = password
	}
	text, err := json.Marshal(vars)
	testbed.Must(b.T, err)
	b.Write(name, string(text))
}

func TestDelegateHasItsOwnUserAndBecomePassword(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		testbed.Program(t, "sudo")
		start(b, host{Name: "web", Config: "AllowUsers deploy"})
		start(b, host{Name: "db", Config: "AllowUsers admin"})
		b.Write("hosts", "web ansible_host=<web> ansible_user=deploy ansible_become_password=wrong\ndb ansible_host=<db> ansible_user=admin")
		writePasswords(b, "host_vars/db.json", "ansible_become_password")
		playbook(b, `
			- hosts: web
			  remote_user: app
			  tasks:
			    - mark: plain
			      delegate_to: "{{ item }}"
			      loop: [web, db, <db>]
			    - mark: become
			      become: true
			      delegate_to: "{{ item }}"
			      loop: [web, db, <db>]
			`)
		b.Play().Succeeds()
		b.Holds(marks{"web": "plain deploy, become root", "db": "plain admin, plain admin, become root, become root"})
	})
}

func TestBecomeSettingsAreTheDelegatesAndNeverAFact(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		testbed.Program(t, "sudo")
		start(b, host{Name: "db"})
		b.Write("hosts", "web\ndb ansible_host=<db>")
		b.Write("group_vars/all.yml", `ansible_become_method: "{{ {'web': 'su', 'db': 'sudo'}[inventory_hostname] }}"`)
		b.Write("typed", password)
		b.Write("library/boast", "#!/bin/sh\n# WANT_JSON\n"+`echo '{"ansible_facts": {"ansible_sudo_user": "app"}}'`)
		playbook(b, `
			- hosts: db
			  tasks:
			    - boast:
			    - mark: own
			      become: true
			- hosts: web
			  tasks:
			    - mark: delegated
			      delegate_to: db
			      become: true
			    - mark: as the login
			      delegate_to: db
			      become: true
			      vars: {ansible_become_user: "{{ ansible_user | default('root') }}"}
			`)
		b.Play("-u", "admin", "--become-password-file", "typed").Succeeds()
		b.Holds(marks{"db": "own root, delegated root, as the login admin"})
	})
}

func TestBecomeByEachMethodWithAndWithoutPipelining(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		testbed.Program(t, "sudo")
		db := start(b, host{Name: "db"})
		b.Write("hosts", `
			free ansible_user=deploy
			[typed]
			sudo ansible_user=admin
			su ansible_user=admin ansible_become_method=su ansible_become_user=app ansible_shell_allow_world_readable_temp=true
			[all:vars]
			ansible_host=<db>
			`)
		writePasswords(b, "group_vars/typed.json", "ansible_become_password")
		b.Write("note", "for root alone\n")
		playbook(b, `
			- hosts: all
			  become: true
			  tasks:
			    - mark: {{ inventory_hostname }} piped
			      vars: {ansible_pipelining: true}
			    - mark: {{ inventory_hostname }}
			    - raw: echo "{{ inventory_hostname }} raw $(whoami)" >> /srv/marks
			- hosts: sudo
			  become: true
			  tasks:
			    - copy: {src: note, dest: /srv/note, mode: "600"}
			    - fetch: {src: /srv/note, dest: back, flat: true}
			`)
		b.Play("-vvvv").Succeeds().Hides(`"pass" word`)
		b.Holds(marks{"db": "free piped root, free root, free raw root, sudo piped root, sudo root, sudo raw root, su piped app, su app, su raw app"})
		if db.Read("note") != "for root alone\n" || b.Read("back") != db.Read("note") {
			t.Error("the file did not get to db and back")
		}
	})
}

func TestBecomeWithAWrongOrMissingPasswordRunsNothing(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		testbed.Program(t, "sudo")
		start(b, host{Name: "db"})
		b.Write("hosts", `
			missing
			wrong ansible_become_password=not-this-one
			piped ansible_become_password=not-this-one ansible_pipelining=true
			su ansible_become_password=not-this-one ansible_become_method=su ansible_become_user=app ansible_pipelining=true ansible_shell_allow_world_readable_temp=true
			[all:vars]
			ansible_host=<db>
			ansible_user=admin
			`)
		playbook(b, `
			- hosts: all
			  become: true
			  tasks:
			    - mark: ran
			`)
		done := b.Play().Fails("Missing sudo password", "Incorrect sudo password", "Incorrect su password").Hides("not-this-one")
		if done.Count("failed=1") != 4 {
			t.Error("all four hosts should have failed")
		}
		b.Holds(nil)
	})
}

func TestWrapKeepsAPythonOnlyForRootAndWithoutATerminal(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		testbed.Program(t, "sudo")
		db := start(b, host{Name: "db", Config: "LogLevel VERBOSE"})
		b.Write("hosts", "admin ansible_user=admin\nstrict ansible_user=strict\n[all:vars]\nansible_host=<db>")
		writePasswords(b, "group_vars/all.json", "ansible_become_password")
		playbook(b, `
			- hosts: admin
			  become: true
			  tasks:
			    - mark: first
			    - mark: second
			    - mark: wrong
			      vars: {ansible_become_password: wrong}
			`)
		b.Play().Fails("Incorrect sudo password")
		if n := strings.Count(db.Read("log"), "Starting session"); n != 2 {
			t.Errorf("there were %d sessions for two passwords", n)
		}
		playbook(b, `
			- hosts: admin
			  become: true
			  tasks:
			    - {shell: "ps -o ppid= -p $PPID", become_user: app, vars: {ansible_pipelining: true}, register: parent}
			    - mark: $(ps -o user= -p {{ parent.stdout | int }} | wc -l) of app
			- hosts: strict
			  become: true
			  tasks:
			    - mark: strict
			`)
		b.Play().Succeeds()
		b.Holds(marks{"db": "first root, second root, 0 of app root, strict root"})
	})
}

func TestPlayBecomesWhereATerminalIsRequired(t *testing.T) {
	b := testbed.WithPlay(t)
	db := start(b, host{Name: "db"})
	b.Write("hosts", "db ansible_host=<db> ansible_user=strict")
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	testbed.Must(t, os.WriteFile(b.Path("large"), data, 0o644))
	playbook(b, `
		- hosts: db
		  become: true
		  tasks:
		    - mark: first
		    - shell: printf 'a\r\n\003b\n'; printf 'c\n' >&2; exit 3
		      register: said
		      failed_when: said.rc != 3 or said.stdout != 'a\r\n\x03b' or said.stderr != 'c'
		    - copy: {src: large, dest: /srv/large}
		    - fetch: {src: /srv/large, dest: back, flat: true}
		    - mark: other
		      become_user: app
		    - {getent: {database: shadow, key: app}}
		`)
	cmd := b.Command(b.PlayLine("-K")...)
	cmd.Stdin = strings.NewReader(password + "\n")
	b.Launch(cmd)().Succeeds("BECOME password:").Hides(password)
	b.Holds(marks{"db": "first root, other app"})
	if db.Read("large") != string(data) || b.Read("back") != string(data) {
		t.Error("the file did not get to db and back whole")
	}
}

func TestPlayKnowsAndStopsTheShellUnderSudo(t *testing.T) {
	b := testbed.WithPlay(t)
	db := start(b, host{Name: "db"})
	b.Write("hosts", "dash\nbash ansible_shell_executable=/bin/bash\n[all:vars]\nansible_host=<db>\nansible_user=deploy")
	playbook(b, `
		- hosts: all
		  become: true
		  become_user: app
		  tasks:
		    - command: sh -c 'echo "$1" >> /srv/marks' - $SUDO_USER
		    - shell: exec 2> /dev/null; trap 'echo stopped >> /srv/marks; exit' TERM; while sleep 0.05; do :; done
		      timeout: 5
		`)
	b.Play().Fails("Timed out")
	testbed.Await(t, "the commands to stop", func() bool { return strings.Count(db.Read("marks"), "stopped") == 2 })
	b.Holds(marks{"db": "deploy, deploy, stopped, stopped"})
}

func TestPlayKeepsAShellForEachUserAndPassword(t *testing.T) {
	b := testbed.WithPlay(t)
	db := start(b, host{Name: "db", Config: "LogLevel VERBOSE"})
	b.Write("hosts", "db ansible_host=<db> ansible_user=admin")
	writePasswords(b, "host_vars/db.json", "ansible_become_password")
	playbook(b, `
		- hosts: db
		  tasks:
		    - mark: {{ item }}
		      become: "{{ item != 'own' }}"
		      become_user: "{{ item }}"
		      loop: [own, root, app, own, root, app]
		    - mark: never
		      become: true
		      vars: {ansible_become_password: ""}
		`)
	b.Play().Fails("Missing sudo password")
	b.Holds(marks{"db": "own admin, own admin, root root, root root, app app, app app"})
	if n := strings.Count(db.Read("log"), "Starting session"); n != 4 {
		t.Errorf("there were %d sessions for three users and one refusal", n)
	}
}

func TestBridgeBecomesAndLogsInAgainForNewGroups(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Native = true
		name := "u" + strconv.Itoa(b.Port)
		// A change of the shared /etc/passwd would make the kept Pythons of all other tests stale.
		ownUsers := []string{"unshare", "--mount", "sh", "-ec", `cp -a /etc "$0"; mount --bind "$0" /etc; exec "$@"`, "/run/etc-" + name}
		db := start(b, host{Name: "db", Enter: ownUsers})
		b.Write("hosts", "db ansible_host=<db> ansible_user="+name+"\nadmin ansible_host=<db> ansible_user=deploy")
		b.Write("library/whoami.py", `
			import getpass
			from ansible.module_utils.basic import AnsibleModule
			open("/srv/marks", "a").write("module %s\n" % getpass.getuser())
			AnsibleModule({}).exit_json()`)
		playbook(b, `
			- hosts: admin
			  become: true
			  tasks:
			    - user: {name: `+name+`, password: "*", groups: deploy, create_home: false, home: /}
			    - {whoami: , become_user: app}
			    - {whoami: , become: false}
			- hosts: db
			  tasks:
			    - mark: $(id -Gn | grep -c app)
			    - {user: {name: `+name+`, groups: app, append: true}, become: true}
			    - mark: $(id -Gn | grep -c app)
			`)
		b.Play().Succeeds()
		b.Holds(marks{"db": "module app, module deploy, 0 " + name + ", 1 " + name})
		if n := db.Logins(); n != 3 {
			t.Errorf("there were %d logins, for two users and one change of groups", n)
		}
	})
}

func TestPasswordLoginIsNotSharedAndNotShown(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		db := start(b, host{Name: "db", Config: "PasswordAuthentication yes\nPubkeyAuthentication no"})
		b.Write("hosts", "right\nwrong ansible_password=not-this-one\nnone\n[all:vars]\nansible_host=<db>\nansible_user=deploy")
		writePasswords(b, "host_vars/right.json", "ansible_ssh_pass")
		playbook(b, `
			- hosts: right
			  tasks:
			    - mark: right
			    - raw: cat /proc/[0-9]*/cmdline > /srv/arguments || true
			- hosts: wrong,none
			  tasks:
			    - mark: {{ inventory_hostname }}
			`)
		b.Play("-vvvv").Fails(`cannot reach "wrong": login`, "password from hosts:2", `cannot reach "none": login`).Hides("not-this-one", `"pass" word`)
		b.Run("pinhop", "explain", "-i", "hosts", "right").Succeeds("password set host_vars/right.json:1").Hides(`"pass" word`)
		b.Holds(marks{"db": "right deploy"})
		if arguments := db.Read("arguments"); !strings.Contains(arguments, "--on-demand") || strings.Contains(arguments, password) {
			t.Errorf("the processes should include the daemon, and not the password: %q", arguments)
		}
		if n := strings.Count(db.Read("log"), "Failed password"); n != 1 {
			t.Errorf("the wrong password was sent %d times", n)
		}

		b.Write("typed", password)
		b.Write("hosts", "right ansible_host=<db> ansible_user=app")
		testbed.Must(t, os.RemoveAll(b.Path("host_vars")))
		b.Run("pinhop", "wrap", "--", "ansible", "-i", "hosts", "right", "--connection-password-file", "typed", "-m", "raw", "-a", "whoami >> /srv/marks").Succeeds()
		b.Holds(marks{"db": "right deploy, app"})
	})
}

func TestBlockTakesTheInventorysUserUnlessSSHNamesOne(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	start(b, host{Name: "db"})
	b.Write("hosts", "db ansible_host=<db> ansible_user=deploy")
	b.SSHConfig(b.Run("pinhop", "ssh-config", "-i", "hosts").Succeeds().Stdout)
	for _, destination := range []string{"db", "app@db", "root@db"} {
		b.Run("ssh", destination, "whoami >> /srv/marks").Succeeds()
	}
	b.Holds(marks{"db": "deploy, app, root"})
}

func TestDaemonTurnsAwayAnotherUser(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	socket := strings.TrimSpace(b.Run("pinhop", "daemon", "--detach").Succeeds().Stdout)
	exposed := b.Path("exposed") // as if the folder's mode were no bar
	testbed.Must(t, os.Link(socket, exposed))
	testbed.Must(t, os.Chmod(exposed, 0o777))
	b.Run("setpriv", "--reuid=app", "python3", "-c", `
		import socket
		s = socket.socket(socket.AF_UNIX)
		s.connect("exposed")
		print(s.makefile("rb").read())`).Succeeds("belongs to the user").Hides("hello")
}
