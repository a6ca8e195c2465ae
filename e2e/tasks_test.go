package e2e_test

import (
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

// noise writes a file that holds every byte value and fills several SSH windows.
func noise(b *bed) string {
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	testbed.Must(b.T, os.WriteFile(b.Path("noise"), data, 0o600))
	return string(data)
}

func TestFilesArriveWholeByEveryMethod(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("sftp", "piped", "scp")
		b.Start(host{Name: "bare", Config: "Subsystem sftp /bin/false"})
		b.Write("hosts", `
			sftp ansible_host=<sftp> ansible_pipelining=true
			piped ansible_host=<piped> ansible_ssh_transfer_method=piped
			scp ansible_host=<scp> ansible_ssh_transfer_method=scp
			bare ansible_host=<bare>
			`)
		data := noise(b)
		b.Playbook(`
			- hosts: all
			  tasks:
			    - copy: {src: noise, dest: "$HOME/it's a; file"}
			    - fetch: {src: "<hosts>/{{ inventory_hostname }}/it's a; file", dest: "back/{{ inventory_hostname }}", flat: true}
			`)
		b.Play().Succeeds()
		for _, name := range []string{"sftp", "piped", "scp", "bare"} {
			if b.Host(name).Read("it's a; file") != data || b.Read("back/"+name) != data {
				t.Errorf("the file did not get to %s and back", name)
			}
		}
	})
}

func TestCommandsKeepTheirStatusOutputAndInput(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		webAndDB(b)
		b.Script("hello.sh", `echo "script $1" >> "$HOME/marks"`)
		b.Playbook(`
			- hosts: web
			  gather_facts: true
			  tasks:
			    - raw: echo out; exit 7
			      register: raw
			      failed_when: raw.rc != 7 or raw.stdout | trim != "out"
			    - script: hello.sh 'a b'
			      delegate_to: db
			    - shell: {cmd: 'cat >> "$HOME/marks"', stdin: piped in}
			      vars: {ansible_pipelining: true}
			    - mark: async
			      async: 60
			      poll: 1
			      delegate_to: db
			    - mark: {{ ansible_facts.env.HOME | basename }} gave the facts
			`)
		b.Play().Succeeds()
		b.Holds(marks{"web": "piped in, web gave the facts", "db": "script a b, async"})
	})
}

func TestResetConnectionLogsInAgainButKeepsTheBastion(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("bastion", "web")
		b.Write("hosts", "web ansible_host=<web> ansible_ssh_common_args='-J {{ gate }}' gate=<bastion>")
		b.Playbook(`
			- hosts: web
			  strategy: free
			  tasks:
			    - mark: before
			    - meta: reset_connection
			    - mark: after
			`)
		b.Play().Succeeds().Hides("WARNING")
		b.Holds(marks{"web": "before, after"})
		wantLogins(t, b.Host("web"), 2)
		wantLogins(t, b.Host("bastion"), 1)
	})
}

func TestRebootWaitsForTheHostToComeBack(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.Hosts("bastion", "db")
		db := b.Host("db")
		b.Write("hosts", "web\ndb ansible_host=<db> ansible_ssh_common_args='-J <bastion>'")
		b.Write(db.Dir+"/boot", "first")
		b.Script("shutdown", `echo down >> "$HOME/marks"; sleep 100`)
		b.Playbook(`
			- hosts: web
			  tasks:
			    - reboot:
			        reboot_command: <dir>/shutdown now
			        boot_time_command: cat "$HOME/boot"
			        connect_timeout: 2
			      delegate_to: db
			    - mark: up
			      delegate_to: db
			`)
		wait := b.Launch(b.Command(b.PlayLine()...))
		testbed.Await(t, "the shutdown", func() bool { return db.Read("marks") != "" })
		db.PowerOff()
		b.Write(db.Dir+"/boot", "second")
		db.PowerOn()
		wait().Succeeds()
		b.Holds(marks{"db": "down, up"})
		wantLogins(t, b.Host("bastion"), 1)
	})
}

func TestCommandThatIsCutOffFailsAndIsNotRepeated(t *testing.T) {
	cuts := map[string]struct {
		cut  func(b *bed)
		says string
	}{
		"host": {func(b *bed) {
			b.Host("db").PowerOff()
			b.Host("db").PowerOn()
		}, `lost "db"`},
		"daemon": {func(b *bed) {
			testbed.Must(b.T, syscall.Kill(daemons(b)[0].PID, syscall.SIGKILL))
		}, "lost the daemon"},
	}
	for name, c := range cuts {
		t.Run(name, func(t *testing.T) {
			testbed.EachEngine(t, func(t *testing.T, b *bed) {
				b.Hosts("db")
				b.Write("hosts", "db ansible_ssh_retries=3")
				b.Write("hosts.map", "<db> db") // which plain ssh would not find
				b.Write("pinhop.yaml", "hosts_files: [hosts.map]")
				b.Playbook(`
					- hosts: db
					  tasks:
					    - raw: echo migrate >> "$HOME/marks"; while echo; do sleep 0.1; done
					      ignore_unreachable: true
					    - shell: until [ -e <dir>/cut ]; do sleep 0.05; done
					      delegate_to: localhost
					    - mark: next
					`)
				wait := b.Launch(b.Command(b.PlayLine()...))
				testbed.Await(t, "the command", func() bool { return b.Host("db").Read("marks") != "" })
				c.cut(b)
				b.Write("cut", "")
				wait().Succeeds("UNREACHABLE", c.says, "may or may not have finished")
				b.Holds(marks{"db": "migrate, next"})
			})
		})
	}
}

func TestSynchronizeTakesTheRouteAndChecksTheKey(t *testing.T) {
	testbed.EachEngine(t, func(t *testing.T, b *bed) {
		b.NeedsSynchronize()
		b.Hosts("bastion")
		db := b.Start(host{Name: "db", Key: "db"})
		b.Start(host{Name: "stranger", Unknown: true})
		b.Write("hosts", `
			db ansible_private_key_file=<keys>/db ansible_ssh_common_args='-J <bastion>'
			stranger ansible_host=<stranger>
			`)
		b.Write("hosts.map", "<db> db")
		b.Trust("db", "db")
		b.Write("pinhop.yaml", "hosts_files: [hosts.map]")
		data := noise(b)
		b.Playbook(`
			- hosts: all
			  tasks:
			    - ansible.posix.synchronize: {src: noise, dest: "<hosts>/{{ inventory_hostname }}/a 10:00 file"}
			    - ansible.posix.synchronize: {mode: pull, src: "<hosts>/db/a 10:00 file", dest: <dir>/back}
			      delegate_to: localhost
			`)
		b.Play().Fails(`cannot reach "stranger": host key`)
		if db.Read("a 10:00 file") != data || b.Read("back") != data {
			t.Error("the file did not get to db and back")
		}
		wantLogins(t, b.Host("stranger"), 0)
		wantLogins(t, db, 1)
		wantLogins(t, b.Host("bastion"), 1)
	})
}

func TestSynchronizeGoesWhereTheTaskSays(t *testing.T) {
	testbed.EachEngine(t, func(_ *testing.T, b *bed) {
		b.NeedsSynchronize()
		b.Hosts("far", "named")
		// A relative path starts from the real home, so these hosts' rsync starts from their own.
		b.Script("rsync-at-home", `cd && exec rsync "$@"`)
		b.SSHConfig("Host 127.0.0.1\n  HostName <far>")
		b.Write("hosts", "far ansible_host=127.0.0.1")
		b.Write("one", "not the controller\n")
		b.Write("two", "not the play's host\n")
		b.Playbook(`
			- hosts: far
			  module_defaults:
			    ansible.posix.synchronize: {rsync_path: <dir>/rsync-at-home}
			  tasks:
			    - ansible.posix.synchronize: {src: one, dest: marks}
			    - ansible.posix.synchronize: {src: two, dest: "<named>:marks", dest_port: <port>}
			`)
		b.Play().Succeeds()
		b.Holds(marks{"far": "not the controller", "named": "not the play's host"})
	})
}

func TestSynchronizeKeepsItsRouteWhateverTheTaskSets(t *testing.T) {
	b := testbed.WithPlay(t)
	b.NeedsSynchronize()
	b.Hosts("db", "other")
	b.Write("hosts", "db ansible_host=<db>\nother ansible_host=<other>")
	b.Write("note", "copied\n")
	b.Playbook(`
		- hosts: db
		  tasks:
		    - ansible.posix.synchronize: {src: note, dest: <hosts>/db/marks, rsync_opts: [-e false]}
		      environment: {PINHOP_RUNTIME_DIR: <dir>/elsewhere}
		      delegate_to: localhost
		      connection: local
		- hosts: db
		  connection: local
		  tasks:
		    - ansible.posix.synchronize: {src: note, dest: <dir>/stray}
		      delegate_to: other
		`)
	b.Play().Fails("local-delegate")
	b.Holds(marks{"db": "copied"})
	wantLogins(t, b.Host("db"), 1)
}

func TestWaitForConnectionOutlastsAHostThatIsDown(t *testing.T) {
	b := testbed.WithPlay(t)
	b.Hosts("db")
	b.Write("hosts", "db ansible_host=<db>")
	b.Playbook(`
		- hosts: db
		  tasks:
		    - wait_for_connection: {timeout: 0}
		      ignore_errors: true
		    - file: {path: <dir>/tried, state: directory}
		      delegate_to: localhost
		    - wait_for_connection: {sleep: 0}
		    - mark: up
		    - wait_for_connection:
		    - mark: again
		    - wait_for_connection:
		      delegate_to: ""
		`)
	db := b.Host("db")
	db.PowerOff()
	wait := b.Launch(b.Command(b.PlayLine()...))
	testbed.Await(t, "the first try", func() bool { _, err := os.Stat(b.Path("tried")); return err == nil })
	db.PowerOn()
	wait().Fails("timed out waiting", "empty-delegate").Hides("UNREACHABLE")
	b.Holds(marks{"db": "up, again"})
	wantLogins(t, db, 2)
}

func TestOtherConnectionsAndOwnSSHPassThrough(t *testing.T) {
	testbed.EachAnsible(t, func(t *testing.T, b *bed) {
		b.Hosts("web")
		b.Write("hosts", "box ansible_connection=jail")
		b.Write("connection_plugins/jail.py", `
			DOCUMENTATION = """
			name: jail
			options:
			  name: {description: which, vars: [{name: inventory_hostname}, {name: ansible_host}]}
			"""
			from ansible.plugins.connection import ConnectionBase

			class Connection(ConnectionBase):
			    transport = "jail"
			    def _connect(self): return self
			    def put_file(self, a, b): pass
			    def fetch_file(self, a, b): pass
			    def close(self): pass
			    def exec_command(self, cmd, in_data=None, sudoable=True):
			        with open("<home>/marks", "a") as marks:
			            print(self.get_option("name"), "got", cmd, file=marks)
			        return 0, b"", b""
			`)
		b.Playbook(`
			- hosts: box
			  tasks:
			    - raw: this
			- hosts: localhost
			  tasks:
			    - raw: that
			      delegate_to: box
			    - shell: ssh <web> 'echo own ssh >> "$HOME/marks"'
			`)
		b.Play().Succeeds()
		b.Holds(marks{"controller": "box got this, box got that", "web": "own ssh"})
		if done := b.Run("pinhop", "status").Succeeds(); done.Count("<web>") > 0 {
			t.Error("the task's own ssh went through the daemon")
		}
	})
}
